package dev.reeve.host.shim;

import dev.reeve.api.Invocation;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.Map;

/** One run, as a driver is told of it. */
public record RunContext(InstanceId id, ServiceSpec spec, LaunchRecord note, Peers peers) {
    /** Finds the live run of another instance. */
    public interface Peers {
        LiveRun live(InstanceId id) throws IOException, InterruptedException;
    }

    /** The service's own command. */
    public Invocation usual() {
        return new Invocation(spec.process().command().arguments(), Map.of(), null, null);
    }
}
