package dev.reeve.driver.container;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Ulimit;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ImageUser;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Privileges;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A run as the OCI runtime specification has it.
 *
 * @param descriptors the agent's own limit; a container may use all of it, as in Docker
 */
record OciConfig(UserNamespace userNamespace, ContainerContext tenant, Ulimit descriptors) {
    static final String INIT = "/dev/init";

    private static final long MAX_DESCRIPTORS = 1 << 20;

    /** The launcher is in the container's network already. */
    Map<String, Object> whole(Invocation invocation, boolean terminal, Path root, OciMounts mounts)
            throws IOException, InterruptedException {
        Privileges privileges = container().privileges();
        Networking networking = container().networking();
        List<Map<String, String>> namespaces = new ArrayList<>(List.of(Map.of("type", "mount")));
        Stream.of("pid", "ipc", "uts", "cgroup")
                .filter(kind -> !privileges.shared().contains(kind))
                .filter(kind -> !kind.equals("cgroup") || Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers")))
                .forEach(kind -> namespaces.add(Map.of("type", kind)));
        Map<String, String> sysctls = new LinkedHashMap<>();
        if (networking.mode() == Networking.Mode.NETWORKS && !UserNamespace.isRootless()) {
            // Under Docker it inherits ip_forward=1, which VPN images check. The user's own value must come as a
            // change, under the sysctl's other name, or the kernel would leave the interfaces as they are.
            String usual = "net.ipv4.ip_forward";
            sysctls.put(privileges.sysctls().containsKey(usual) ? "net.ipv4.conf.all.forwarding" : usual, "1");
        }
        if (networking.mode() == Networking.Mode.NETWORKS || networking.mode() == Networking.Mode.NONE) {
            namespaces.add(Map.of("type", "network", "path", "/proc/self/ns/net"));
            sysctls.put("net.ipv4.ip_unprivileged_port_start", "0");
            sysctls.put("net.ipv4.ping_group_range", "0 " + userNamespace.lastGroup());
        }
        sysctls.putAll(privileges.sysctls());
        Map<String, Object> linux =
                new HashMap<>(Map.of("namespaces", namespaces, "sysctl", sysctls, "rootfsPropagation", "rslave"));
        if (!privileges.privileged()) {
            linux.putAll(Map.of("maskedPaths", maskedPaths(), "readonlyPaths", SystemPaths.READ_ONLY));
        }
        if (privileges.seccomp()) {
            linux.put("seccomp", Seccomp.profile(privileges.capabilities(), mounts.tun()));
        }
        linux.put("devices", mounts.tun().nodes(privileges));
        Map<String, Object> process = process(invocation, terminal);
        new AppArmor(userNamespace)
                .profileFor(AppArmorChoice.of(tenant.stage().spec()))
                .ifPresent(profile -> process.put("apparmorProfile", profile));
        Map<String, Object> config = new HashMap<>(Map.of(
                "ociVersion",
                "1.0.2",
                "root",
                Map.of("path", root.toString(), "readonly", privileges.readOnly()),
                "process",
                process,
                "mounts",
                mounts.list(),
                "linux",
                linux));
        if (!privileges.privileged()) {
            List<String> hook = userNamespace.facilities().forbidderOfDevices(root);
            config.put("hooks", Map.of("createContainer", List.of(Map.of("path", hook.getFirst(), "args", hook))));
        }
        if (!privileges.shared().contains("uts")) {
            config.put("hostname", tenant.hostname());
            Optional.ofNullable(tenant.identity().domain()).ifPresent(domain -> config.put("domainname", domain));
        }
        return config;
    }

    private static List<String> maskedPaths() throws IOException {
        Stream<String> counters = Directories.list(Path.of("/sys/devices/system/cpu")).stream()
                .map(cpu -> cpu.resolve("thermal_throttle"))
                .filter(Files::isDirectory)
                .map(Path::toString);
        return Stream.concat(SystemPaths.MASKED.stream(), counters).toList();
    }

    Map<String, Object> process(Invocation invocation, boolean terminal) throws IOException {
        Privileges privileges = container().privileges();
        long possible = UserNamespace.isRootless() ? -1 : CurrentProcess.capabilityBounds();
        List<String> capabilities = privileges.capabilities().stream()
                .filter(capability -> (possible >> capability.number() & 1) == 1)
                .map(capability -> "CAP_" + capability)
                .toList();
        ImageUser user = tenant.user();
        Map<String, Object> process = new HashMap<>(Map.of(
                "args",
                invocation.command(),
                "cwd",
                tenant.workingDir(invocation),
                "env",
                tenant.environment(invocation, terminal).entrySet().stream()
                        .map(variable -> variable.getKey() + "=" + variable.getValue())
                        .toList(),
                "terminal",
                terminal,
                "user",
                Map.of("uid", user.uid(), "gid", user.gid(), "additionalGids", user.groups()),
                "capabilities",
                Map.of("bounding", capabilities, "permitted", capabilities, "effective", capabilities),
                "noNewPrivileges",
                privileges.noNewPrivileges(),
                "rlimits",
                limits()));
        if (terminal) {
            Invocation.Size size = requireNonNullElse(invocation.terminal(), Invocation.Size.USUAL);
            process.put("consoleSize", Map.of("width", size.columns(), "height", size.rows()));
        }
        Optional.ofNullable(privileges.oomScore()).ifPresent(score -> process.put("oomScoreAdj", score));
        return process;
    }

    private List<Map<String, Object>> limits() {
        long most = descriptors.hard() == Ulimit.UNLIMITED
                ? MAX_DESCRIPTORS
                : Math.min(descriptors.hard(), MAX_DESCRIPTORS);
        return tenant.ulimits(most).stream()
                .map(limit -> Map.<String, Object>of(
                        "type", "RLIMIT_" + limit.resource(),
                        "soft", new BigInteger(Long.toUnsignedString(limit.soft())),
                        "hard", new BigInteger(Long.toUnsignedString(limit.hard()))))
                .toList();
    }

    private ContainerSpec container() {
        return tenant.container();
    }
}
