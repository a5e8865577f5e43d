package dev.reeve.preflight;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.Port;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;

/** What an instance has reserved. It keeps that through crashes, until it is stopped or comes to an end. */
public record Claim(InstanceId id, List<Port> ports, long memoryBytes) {
    public static Claim of(InstanceId id, ServiceSpec spec) {
        ByteSize memory = spec.limits().memory();
        return new Claim(id, spec.hostPorts(), memory == null ? 0 : memory.bytes());
    }

    public boolean asksNothing() {
        return ports.isEmpty() && memoryBytes == 0;
    }
}
