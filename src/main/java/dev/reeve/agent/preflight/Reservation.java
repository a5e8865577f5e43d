package dev.reeve.agent.preflight;

import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.InstanceId;
import java.util.List;

/** An instance's reserved ports and memory, which it keeps across crashes until it is stopped or finishes. */
public record Reservation(InstanceId id, List<Port> ports, long memoryBytes, long vmmBytes) {
    public boolean reservesNothing() {
        return ports.isEmpty() && memoryBytes == 0;
    }
}
