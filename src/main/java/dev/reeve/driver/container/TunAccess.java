package dev.reeve.driver.container;

import static dev.reeve.driver.common.SystemPaths.TUN_MAJOR;
import static dev.reeve.driver.common.SystemPaths.TUN_MINOR;
import static dev.reeve.driver.container.Seccomp.allow;
import static dev.reeve.driver.container.Seccomp.argument;
import static dev.reeve.driver.container.Seccomp.fail;

import dev.reeve.base.linux.Errno;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Privileges;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** How a container with NET_ADMIN gets /dev/net/tun, which VPN images create with mknod. */
enum TunAccess {
    NONE,
    /** /dev allows devices, and seccomp lets the container create only this one. It can also remove or chmod the node. */
    OWN_NODE,
    /** For a container without mknod or seccomp. The host's node is bound, and under seccomp a mknod of it does nothing. */
    HOST_NODE;

    private static final long DEVICE = TUN_MAJOR << 8 | TUN_MINOR;
    private static final long TYPE_BITS = 0170000;

    /** Block devices also have this bit. No other file type that mknod accepts has it. */
    private static final long CHARACTER_DEVICE = 0020000;

    /** The index of each call's mode argument. The device number is the next argument. */
    private static final Map<String, Integer> CALLS = Map.of("mknod", 1, "mknodat", 2);

    static TunAccess of(Privileges privileges, boolean ownDev) throws IOException {
        if (privileges.privileged() || !ownDev || !privileges.has("NET_ADMIN")) {
            return NONE;
        }
        if (privileges.seccomp() && privileges.has("MKNOD") && mayMakeDevices()) {
            return OWN_NODE;
        }
        return Files.exists(Path.of(Privileges.Device.TUN.source())) ? HOST_NODE : NONE;
    }

    /** Root in a user namespace cannot create devices. */
    private static boolean mayMakeDevices() throws IOException {
        Path map = Path.of("/proc/self/uid_map");
        return !UserNamespace.isRootless()
                && (Files.notExists(map) || Files.readString(map).contains("4294967295"));
    }

    /** Returns the system calls that {@link #rules} handles instead of the default filter. */
    Set<String> calls() {
        return this == NONE ? Set.of() : CALLS.keySet();
    }

    List<Map<String, Object>> rules() {
        return CALLS.entrySet().stream()
                .flatMap(call -> rules(call.getKey(), call.getValue()))
                .toList();
    }

    private Stream<Map<String, Object>> rules(String call, int mode) {
        Map<String, Object> isTun = argument(mode + 1, "SCMP_CMP_EQ", DEVICE, 0);
        Map<String, Object> isOther = argument(mode + 1, "SCMP_CMP_NE", DEVICE, 0);
        return switch (this) {
            case NONE -> Stream.of();
            case OWN_NODE ->
                Stream.of(
                        allow(call, List.of(masked(mode, CHARACTER_DEVICE, 0))),
                        allow(call, List.of(masked(mode, TYPE_BITS, CHARACTER_DEVICE), isTun)),
                        fail(call, Errno.EPERM, List.of(masked(mode, CHARACTER_DEVICE, CHARACTER_DEVICE), isOther)));
            case HOST_NODE -> Stream.of(allow(call, List.of(isOther)), fail(call, 0, List.of(isTun)));
        };
    }

    /** Returns the device nodes that crun must create. */
    List<Map<String, Object>> nodes(Privileges privileges) {
        if (this != OWN_NODE || !privileges.devices().contains(Privileges.Device.TUN)) {
            return List.of();
        }
        String path = Privileges.Device.TUN.target();
        return List.of(Map.of("path", path, "type", "c", "major", TUN_MAJOR, "minor", TUN_MINOR, "fileMode", 0666));
    }

    private static Map<String, Object> masked(int index, long mask, long value) {
        return argument(index, "SCMP_CMP_MASKED_EQ", mask, value);
    }
}
