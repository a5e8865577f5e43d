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

/** Builds a container's OCI configuration. As in Docker, it may use the agent's whole {@code fileLimit}. */
record OciConfig(UserNamespace userNamespace, ContainerContext context, Ulimit fileLimit) {

    /** Returns the contents of {@code config.json}. crun itself already runs in the container's network namespace. */
    Map<String, Object> document(Invocation invocation, boolean terminal, Path root, OciMounts mounts)
            throws IOException, InterruptedException {
        Privileges privileges = context.privileges();
        Networking networking = context.container().networking();
        List<Map<String, String>> namespaces = new ArrayList<>(namespaces(privileges));
        Map<String, String> sysctls = new LinkedHashMap<>();
        if (networking.mode() == Networking.Mode.NETWORKS && !UserNamespace.isRootless()) {
            // Docker's containers inherit ip_forward=1, and VPN images check for it. If the user sets it too, this
            // default uses the sysctl's alias. The user's value then arrives as a change, without which the kernel
            // would not apply it to the interfaces.
            String ipForward = "net.ipv4.ip_forward";
            sysctls.put(privileges.sysctls().containsKey(ipForward) ? "net.ipv4.conf.all.forwarding" : ipForward, "1");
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
                .profileFor(AppArmorChoice.of(context.run().spec()))
                .ifPresent(profile -> process.put("apparmorProfile", profile));
        Map<String, Object> config = assemble(userNamespace, privileges, root, process, mounts, linux);
        if (!privileges.shared().contains("uts")) {
            config.put("hostname", context.hostname());
            Optional.ofNullable(context.identity().domain()).ifPresent(domain -> config.put("domainname", domain));
        }
        return config;
    }

    /** Puts the parts of a configuration together. An unprivileged container's root gets a hook that disables devices. */
    static Map<String, Object> assemble(
            UserNamespace userNamespace,
            Privileges privileges,
            Path root,
            Map<String, Object> process,
            OciMounts mounts,
            Map<String, Object> linux) {
        Map<String, Object> config = new HashMap<>(Map.of("process", process, "mounts", mounts.list(), "linux", linux));
        config.put("ociVersion", "1.0.2");
        config.put("root", Map.of("path", root.toString(), "readonly", privileges.readOnly()));
        if (!privileges.privileged()) {
            List<String> hook = userNamespace.capabilities().shimCommand("nodev", root);
            config.put("hooks", Map.of("createContainer", List.of(Map.of("path", hook.getFirst(), "args", hook))));
        }
        return config;
    }

    static List<Map<String, String>> namespaces(Privileges privileges) {
        return Stream.of("mount", "pid", "ipc", "uts", "cgroup")
                .filter(kind -> !privileges.shared().contains(kind))
                .filter(kind -> !kind.equals("cgroup") || OciMounts.hasCgroupV2())
                .map(kind -> Map.of("type", kind))
                .toList();
    }

    private static List<String> maskedPaths() throws IOException {
        Stream<String> counters = Directories.list(Path.of("/sys/devices/system/cpu")).stream()
                .map(cpu -> cpu.resolve("thermal_throttle"))
                .filter(Files::isDirectory)
                .map(Path::toString);
        return Stream.concat(SystemPaths.MASKED.stream(), counters).toList();
    }

    Map<String, Object> process(Invocation invocation, boolean terminal) throws IOException {
        Privileges privileges = context.privileges();
        long bounding = UserNamespace.isRootless() ? -1 : CurrentProcess.capabilityBoundingSet();
        List<String> granted = privileges.capabilities().stream()
                .filter(capability -> (bounding >> capability.number() & 1) == 1)
                .map(capability -> "CAP_" + capability)
                .toList();
        ImageUser user = context.user();
        List<String> environment = context.environment(invocation, terminal).entrySet().stream()
                .map(variable -> variable.getKey() + "=" + variable.getValue())
                .toList();
        Map<String, Object> process = new HashMap<>(Map.of("args", invocation.command(), "env", environment));
        process.put("cwd", context.workingDir(invocation));
        process.put("terminal", terminal);
        process.put("user", Map.of("uid", user.uid(), "gid", user.gid(), "additionalGids", user.groups()));
        process.put("capabilities", Map.of("bounding", granted, "permitted", granted, "effective", granted));
        process.put("noNewPrivileges", privileges.noNewPrivileges());
        process.put("rlimits", limits());
        if (terminal) {
            Invocation.Size size = requireNonNullElse(invocation.terminal(), Invocation.Size.DEFAULT);
            process.put("consoleSize", Map.of("width", size.columns(), "height", size.rows()));
        }
        Optional.ofNullable(privileges.oomScore()).ifPresent(score -> process.put("oomScoreAdj", score));
        return process;
    }

    private List<Map<String, Object>> limits() {
        long max = ContainerContext.MAX_OPEN_FILES;
        return context.ulimits(fileLimit.hard() == Ulimit.UNLIMITED ? max : Math.min(fileLimit.hard(), max)).stream()
                .map(limit -> Map.<String, Object>of(
                        "type", "RLIMIT_" + limit.resource(),
                        "soft", new BigInteger(Long.toUnsignedString(limit.soft())),
                        "hard", new BigInteger(Long.toUnsignedString(limit.hard()))))
                .toList();
    }
}
