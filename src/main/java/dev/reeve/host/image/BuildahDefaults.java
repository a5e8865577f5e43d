package dev.reeve.host.image;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Supplies the files and helpers that a distribution's Buildah package would install. This lets a newer Buildah from
 * another source work with the host's programs. The environment is the caller's.
 */
record BuildahDefaults(UserNamespace userNamespace, Map<String, String> environment, Path scratch) {
    private static final String ACCEPT_ANY = "{\"default\": [{\"type\": \"insecureAcceptAnything\"}]}";
    private static final long BUILDAH_DEFAULT_LIMIT = 1 << 20;
    private static final Pattern HARD_LIMIT = Pattern.compile("Max (processes|open files) +\\S+ +(\\d{1,18}) ");

    /** Before 1.14.3, crun rejects an OCI 1.2 configuration only because of its version number. */
    private static final String CRUN_WRAPPER = """
            #!/bin/sh
            previous=
            for argument; do
              if [ "$previous" = --bundle ]; then
                PATH=$PATH:/usr/bin:/bin sed -i 's/"ociVersion":"[^"]*"/"ociVersion":"1.0.2"/' "$argument/config.json" || exit
              fi
              previous=$argument
            done
            exec "${0%/*}/real/crun" "$@"
            """;

    /**
     * Returns Buildah's variables. Buildah does not start without netavark, although it never runs it for a step with
     * host networking or no network. It also needs an existing home directory.
     */
    Map<String, String> variables() throws IOException {
        Path directory = scratch.resolve("helpers");
        if (Files.notExists(directory)) {
            Files.createSymbolicLink(Files.createDirectory(directory).resolve("netavark"), Path.of("/bin/false"));
        }
        Map<String, String> variables = new HashMap<>();
        variables.put("CONTAINERS_HELPER_BINARY_DIR", directory.toString());
        variables.put("HOME", home().toString());
        variables.put("XDG_CONFIG_HOME", environment.getOrDefault("XDG_CONFIG_HOME", home() + "/.config"));
        variables.put("TMPDIR", scratch.toString());
        // Keeps Buildah out of root's directories when it is root only in a user namespace.
        variables.put("_CONTAINERS_ROOTLESS_UID", Integer.toString(CurrentProcess.uid()));
        if (UserNamespace.isRootless()) {
            // Marks the user namespace as already set up. Otherwise Buildah takes root's network lock.
            variables.put("_CONTAINERS_USERNS_CONFIGURED", "done");
        }
        return variables;
    }

    private Path home() {
        return Stream.ofNullable(environment.get("HOME"))
                .map(Path::of)
                .filter(Path::isAbsolute)
                .filter(MountGuard.searchable())
                .filter(Files::isDirectory)
                .findFirst()
                .orElse(scratch);
    }

    /** Returns the option for the signature policy that distributions ship, unless the host has a policy. */
    List<String> policy() throws IOException {
        return Stream.of(Path.of("/etc"), home().resolve(".config"))
                        .anyMatch(directory -> Files.exists(directory.resolve("containers/policy.json")))
                ? List.of()
                : List.of("--signature-policy=" + Files.writeString(scratch.resolve("policy.json"), ACCEPT_ANY));
    }

    /** Keeps steps within the agent's hard limits, which root in a container cannot raise. */
    static List<String> limits() throws IOException {
        Matcher limits = HARD_LIMIT.matcher(Files.readString(Path.of("/proc/self/limits")));
        return limits.results()
                .filter(limit -> Long.parseLong(limit.group(2)) < BUILDAH_DEFAULT_LIMIT)
                .map(limit -> "--ulimit=" + (limit.group(1).equals("processes") ? "nproc=" : "nofile=") + limit.group(2)
                        + ":" + limit.group(2))
                .toList();
    }

    /** Returns the OCI runtime for the steps: the host's {@code crun}, or a wrapper if that is too old. */
    String runtime(String crun, BuildahVersion version) throws IOException, InterruptedException {
        if (!version.writesOci12() || !new Crun(userNamespace).isBefore(1, 15)) {
            return crun;
        }
        Path real = Files.createDirectories(scratch.resolve("runtime/real"));
        Files.createSymbolicLink(real.resolve("crun"), Path.of(crun));
        Path wrapper = Files.writeString(real.resolveSibling("crun"), CRUN_WRAPPER);
        return Files.setPosixFilePermissions(wrapper, PosixFilePermissions.fromString("rwx------"))
                .toString();
    }
}
