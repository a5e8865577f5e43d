package dev.reeve.driver.container;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.RunCgroups;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.Privileges;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Has crun run a container with the mounts, the seccomp filter and the AppArmor profile that a service's would have. It
 * needs no image: its root is empty, and its program is the shim, which tries a read-only bind and a thread.
 */
public record TrialContainer(UserNamespace userNamespace) {
    private static final String PROGRAM = "/reeve-shim";
    private static final String READ_ONLY = "/read-only";

    /** For a shim that is not linked statically. */
    private static final List<String> LIBRARIES = List.of("/lib", "/lib64", "/usr");

    private static final String REMEDY =
            "; install a recent crun, and put it first in Reeve's PATH or set tools.crun in agent.yaml";
    private static final Privileges USUAL = new Privileges(
            false,
            Capability.OF_CONTAINERS,
            List.of(),
            false,
            false,
            true,
            null,
            List.of(),
            Map.of(),
            List.of(),
            ByteSize.parse("1m"),
            null);

    /** Runs it in a temporary directory below {@code parent}. Returns what is wrong, with the remedy. */
    public Optional<String> run(Path parent) throws IOException, InterruptedException {
        Path directory = parent.toRealPath().resolve(".reeve-trial-" + LaunchRecord.newToken());
        try {
            Directories.createPrivate(directory.resolve("image"));
            Files.createDirectory(directory.resolve("bind"));
            ShimRequest place = prepare(directory);
            List<String> command = userNamespace
                    .tools()
                    .command(
                            "crun",
                            "--root=" + directory.resolve("crun"),
                            "--cgroup-manager=disabled",
                            "run",
                            "--bundle",
                            directory.toString(),
                            "trial");
            try {
                return judge(userNamespace.chore(command, place).run().lines().toList());
            } catch (IOException failure) {
                return Optional.of(
                        "a trial container failed: " + Errno.explain(failure).replace(';', ',') + REMEDY);
            }
        } finally {
            userNamespace.remove(directory);
        }
    }

    private ShimRequest prepare(Path directory) throws IOException, InterruptedException {
        WritableLayer layer = WritableLayer.at(directory.resolve("layer"), directory.resolve("image"), userNamespace);
        OciMounts mounts = new OciMounts(USUAL, TunAccess.of(USUAL, true), directory);
        mounts.addSystem(new RunCgroups(Optional.empty(), new TreeMap<>(), ""), true, userNamespace.hasManyUsers());
        mounts.bind(BuildDirectory.current().shim(), PROGRAM, true);
        mounts.bindOfHost(directory.resolve("bind"), READ_ONLY, true);
        for (String libraries : LIBRARIES) {
            if (Files.isDirectory(Path.of(libraries))) {
                mounts.bindOfHost(Path.of(libraries).toRealPath(), libraries, true);
            }
        }
        Files.writeString(directory.resolve("config.json"), Json.write(config(layer.mountPoint(), mounts)));
        ShimRequest place = userNamespace.asRoot(new ShimRequest()).inNew(ShimRequest.Namespace.NETWORK);
        mounts.staging().forEach(place::mounting);
        return UserNamespace.fitForCrun(place).mounting(layer.mount());
    }

    private Map<String, Object> config(Path root, OciMounts mounts) throws IOException, InterruptedException {
        Map<String, Object> process = new HashMap<>(Map.of(
                "args", List.of(PROGRAM, "trial", READ_ONLY),
                "cwd", "/",
                "user", Map.of("uid", 0, "gid", 0)));
        new AppArmor(userNamespace)
                .profileFor(new AppArmorChoice.Default())
                .ifPresent(profile -> process.put("apparmorProfile", profile));
        List<Map<String, String>> namespaces = Stream.of("mount", "pid", "ipc", "uts", "cgroup")
                .filter(kind -> !kind.equals("cgroup") || Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers")))
                .map(kind -> Map.of("type", kind))
                .toList();
        List<String> hook = userNamespace.facilities().forbidderOfDevices(root);
        return Map.of(
                "ociVersion", "1.0.2",
                "root", Map.of("path", root.toString()),
                "process", process,
                "mounts", mounts.list(),
                "hooks", Map.of("createContainer", List.of(Map.of("path", hook.getFirst(), "args", hook))),
                "linux",
                        Map.of(
                                "namespaces",
                                namespaces,
                                "seccomp",
                                Seccomp.profile(USUAL.capabilities(), mounts.tun())));
    }

    /** Each line has the errno of one attempt, or 0. */
    private static Optional<String> judge(List<String> lines) {
        if (lines.contains("write=0")) {
            return Optional.of("a trial container could write to a read-only bind" + REMEDY);
        }
        if (!lines.contains("write=" + Errno.EROFS)) {
            return Optional.of("a trial container did not find its read-only bind" + REMEDY);
        }
        return lines.contains("thread=0")
                ? Optional.empty()
                : Optional.of("a trial container could not start a thread" + REMEDY);
    }
}
