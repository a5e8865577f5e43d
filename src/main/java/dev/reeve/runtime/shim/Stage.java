package dev.reeve.runtime.shim;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;

/** One run, as a driver is told of it. */
public record Stage(InstanceId id, ServiceSpec spec, RunNote note, Peers peers) {
    /** Finds the live run of another instance. */
    public interface Peers {
        Live live(InstanceId id) throws IOException, InterruptedException;
    }
}
