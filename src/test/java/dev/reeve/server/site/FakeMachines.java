package dev.reeve.server.site;

import dev.reeve.host.daemon.BuildDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;

/** Provides an {@code ssh} that runs commands in a local directory for each host, and a {@code reeve} that logs them. */
record FakeMachines(Path root) {
    private static final String SSH = """
            while [ "$1" != -- ]; do shift; done
            export HOME="$ROOT/$2"
            if [ -e "$HOME/ssh-error" ]; then cat "$HOME/ssh-error" >&2; exit 255; fi
            exec sh -c "$3"
            """;
    private static final String REEVE = """
            echo "${HOME##*/}: $1 $2" >>"$ROOT/log"
            case "$1 $2" in
            'server status') cat "$HOME/status" ;;
            'server export') echo "bundle of $3" ;;
            'site walk') read -r subtree; cat "$HOME/reports" ;;
            'config --apply') cat >"$HOME/received"; cat "$HOME/result" ;;
            token*) echo '{"token": "s3cret", "user_data": ""}' ;;
            esac
            """;

    static FakeMachines in(Path root) throws IOException {
        FakeMachines machines = new FakeMachines(root);
        for (Path script : List.of(
                machines.write("bin/ssh", "#!/bin/sh\n" + SSH), machines.write("bin/reeve", "#!/bin/sh\n" + REEVE))) {
            Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
        }
        return machines;
    }

    SshTarget local() {
        Map<String, String> environment = Map.of("PATH", root + "/bin:/usr/bin:/bin", "ROOT", root.toString());
        return new SshTarget(null, new BuildDirectory(root.resolve("build")), environment, root);
    }

    Path write(String name, String text) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        return Files.writeString(root.resolve(name), text);
    }

    List<String> log() throws IOException {
        return Files.readAllLines(root.resolve("log"));
    }
}
