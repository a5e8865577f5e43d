package dev.reeve.manifest.spec;

import java.util.Arrays;
import java.util.List;

/** How a process is isolated. The last two lists are exceptions to {@code DROP_CAPABILITIES} and {@code READ_ONLY}. */
public record SandboxSpec(List<Part> parts, List<Capability> keptCapabilities, List<String> writable) {
    public enum Part {
        PRIVATE_MOUNT,
        PRIVATE_PID,
        PRIVATE_IPC,
        PRIVATE_UTS,
        PRIVATE_NETWORK,
        READ_ONLY,
        NO_NEW_PRIVILEGES,
        DROP_CAPABILITIES
    }

    /** Creates a sandbox with these parts and the parts that they require. */
    public static SandboxSpec of(Part... parts) {
        List<Part> named = List.of(parts);
        boolean mounts = named.contains(Part.PRIVATE_PID) || named.contains(Part.READ_ONLY);
        List<Part> all = Arrays.stream(Part.values())
                .filter(part -> named.contains(part) || (mounts && part == Part.PRIVATE_MOUNT))
                .toList();
        return new SandboxSpec(all, List.of(), List.of());
    }

    public boolean has(Part part) {
        return parts.contains(part);
    }
}
