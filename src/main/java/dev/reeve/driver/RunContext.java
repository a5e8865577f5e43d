package dev.reeve.driver;

import dev.reeve.api.Invocation;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.run.LiveRun;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** The run that a driver is working on. */
public record RunContext(InstanceId id, ServiceSpec spec, LaunchRecord record, Peers peers) {
    /** Where a service with its own mount namespace finds its secrets. */
    public static final Path SECRETS = Path.of("/run/secrets");

    /** Finds the live run of another instance. */
    public interface Peers {
        LiveRun live(InstanceId id) throws IOException, InterruptedException;
    }

    /** Returns the command that the service declares. */
    public Invocation mainCommand() {
        return new Invocation(spec.process().command().arguments(), Map.of(), null, null);
    }

    /** Returns {@code PROJECT/SERVICE}. */
    public String serviceName() {
        return id.project() + "/" + id.name();
    }

    /** Returns the run's private directory. It has one if {@link RuntimeDriver#needsDirectory} returned true. */
    public Path directory() {
        return record.files().orElseThrow();
    }
}
