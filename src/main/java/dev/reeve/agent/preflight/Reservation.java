package dev.reeve.agent.preflight;

import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;

/**
 * The ports and memory that an instance has reserved. It keeps them across crashes, until it is stopped or finishes.
 */
public record Reservation(InstanceId id, List<Port> ports, long memoryBytes, long vmmBytes) {
    static Reservation of(InstanceId id, ServiceSpec spec, MicrovmHost microvmHost) {
        return new Reservation(
                id,
                spec.hostPorts(),
                spec.limits().reservedBytes(),
                spec.isMicrovm()
                        ? microvmHost.overhead().bytes() + spec.limits().pageTableBytes()
                        : 0);
    }

    public boolean reservesNothing() {
        return ports.isEmpty() && memoryBytes == 0;
    }
}
