package dev.reeve.runtime.shim;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.runtime.Invocation;
import java.io.IOException;
import java.util.Map;

/** One run, as a driver is told of it. */
public record Stage(InstanceId id, ServiceSpec spec, RunNote note, Peers peers) {
    /** Finds the live run of another instance. */
    public interface Peers {
        Live live(InstanceId id) throws IOException, InterruptedException;
    }

    /** The service's own command. */
    public Invocation usual() {
        return new Invocation(spec.process().command().arguments(), Map.of(), null, null);
    }
}
