package dev.reeve.driver.container;

import dev.reeve.base.error.Objection;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.RunCgroups;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.Privileges;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Tests crun by running a container with the same mounts, seccomp filter and AppArmor profile as a service. It needs no
 * image: the root is empty, and the program is the shim, which tries to write to a read-only bind and to start a
 * thread.
 */
public record TrialContainer(UserNamespace userNamespace) {
    private static final String PROGRAM = "/reeve-shim";
    private static final String READ_ONLY = "/read-only";

    /** Mounted in case the shim is dynamically linked. */
    private static final List<String> LIBRARIES = List.of("/lib", "/lib64", "/usr");

    private static final String REMEDY =
            "install a recent crun, and put it first in Reeve's PATH or set tools.crun in agent.yaml";
    private static final Privileges PRIVILEGES = new Privileges(
            false,
            Capability.CONTAINER_DEFAULTS,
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

    /** Runs the trial in a temporary directory below {@code parent}. Returns the cause and the remedy if it fails. */
    public Optional<Objection> run(Path parent) throws IOException, InterruptedException {
        Path directory = parent.toRealPath().resolve(".reeve-trial-" + LaunchRecord.newToken());
        try {
            Directories.createPrivate(directory.resolve("image"));
            Files.createDirectory(directory.resolve("bind"));
            ShimRequest request = prepare(directory);
            List<String> command = new ArrayList<>(userNamespace.tools().command("crun", "--cgroup-manager=disabled"));
            command.addAll(
                    List.of("--root=" + directory.resolve("crun"), "run", "--bundle", directory.toString(), "trial"));
            try {
                return problemIn(
                        userNamespace.tool(command, request).run().lines().toList());
            } catch (IOException failure) {
                return Optional.of(new Objection("a trial container failed: " + Errno.explain(failure), REMEDY));
            }
        } finally {
            userNamespace.remove(directory);
        }
    }

    private ShimRequest prepare(Path directory) throws IOException, InterruptedException {
        WritableLayer layer = WritableLayer.at(directory.resolve("layer"), directory.resolve("image"), userNamespace);
        OciMounts mounts = new OciMounts(PRIVILEGES, TunAccess.of(PRIVILEGES, true), directory);
        mounts.addSystem(RunCgroups.NONE, true, userNamespace.hasManyUsers());
        mounts.bind(BuildDirectory.current().shim(), PROGRAM, true);
        mounts.bindHostPath(directory.resolve("bind"), READ_ONLY, true);
        for (String libraries : LIBRARIES) {
            if (Files.isDirectory(Path.of(libraries))) {
                mounts.bindHostPath(Path.of(libraries).toRealPath(), libraries, true);
            }
        }
        Files.writeString(directory.resolve("config.json"), Json.write(config(layer.mountPoint(), mounts)));
        ShimRequest request = userNamespace.asRoot(new ShimRequest()).inNew(ShimRequest.Namespace.NETWORK);
        mounts.staging().forEach(request::mounting);
        return Crun.hideHybridCgroups(request).mounting(layer.mount());
    }

    private Map<String, Object> config(Path root, OciMounts mounts) throws IOException, InterruptedException {
        Map<String, Object> process = new HashMap<>(Map.of(
                "args", List.of(PROGRAM, "trial", READ_ONLY),
                "cwd", "/",
                "user", Map.of("uid", 0, "gid", 0)));
        new AppArmor(userNamespace)
                .profileFor(new AppArmorChoice.Default())
                .ifPresent(profile -> process.put("apparmorProfile", profile));
        Map<String, Object> seccomp = Seccomp.profile(PRIVILEGES.capabilities(), mounts.tun());
        Map<String, Object> linux = Map.of("namespaces", OciConfig.namespaces(PRIVILEGES), "seccomp", seccomp);
        return OciConfig.assemble(userNamespace, PRIVILEGES, root, process, mounts, linux);
    }

    /** Each line of the output has the errno of one attempt, or 0 for success. */
    static Optional<Objection> problemIn(List<String> lines) {
        if (lines.contains("write=0")) {
            return Optional.of(new Objection("a trial container could write to a read-only bind", REMEDY));
        }
        if (!lines.contains("write=" + Errno.EROFS)) {
            return Optional.of(new Objection("a trial container did not find its read-only bind", REMEDY));
        }
        return lines.contains("thread=0")
                ? Optional.empty()
                : Optional.of(new Objection("a trial container could not start a thread", REMEDY));
    }
}
