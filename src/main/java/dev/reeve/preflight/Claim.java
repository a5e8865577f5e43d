package dev.reeve.preflight;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.Port;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.vm.Machines;
import java.util.List;

/** What an instance has reserved. It keeps that through crashes, until it is stopped or comes to an end. */
public record Claim(InstanceId id, List<Port> ports, long memoryBytes, long vmmBytes) {
    static Claim of(InstanceId id, ServiceSpec spec, Machines machines) {
        return new Claim(
                id,
                spec.hostPorts(),
                spec.limits().reservedBytes(),
                spec.isMicrovm() ? machines.overhead().bytes() + spec.limits().pageTableBytes() : 0);
    }

    public boolean asksNothing() {
        return ports.isEmpty() && memoryBytes == 0;
    }
}
