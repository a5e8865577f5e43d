package dev.reeve.server.site;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.base.value.ShellWords;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.manifest.ServerNames;
import dev.reeve.server.provisioning.RuntimeTarball;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Builds commands for a machine: this one, or another through the user's ssh.
 *
 * @param destination as for ssh; null for this machine
 */
public record SshTarget(
        @Nullable String destination, BuildDirectory build, Map<String, String> environment, Path directory) {
    private static final String BASE = "\"${XDG_DATA_HOME:-$HOME/.local/share}/reeve\"";
    private static final String FIND_REEVE =
            "PATH=$PATH:$HOME/.local/bin; command -v reeve >/dev/null || { echo 'error: Reeve is not on that machine. With -H, `up` or `server init` installs it.' >&2; exit 1; }\n";

    /** Disables prompts and detects dead connections. The user's ssh configuration decides everything else. */
    private static final List<String> UNATTENDED =
            List.of("-T", "-oBatchMode=yes", "-oConnectTimeout=10", "-oServerAliveInterval=15");

    public SshTarget at(String other) {
        return new SshTarget(ServerNames.destination(other), build, environment, directory);
    }

    public HostCommand reeve(String... arguments) throws IOException {
        return destination == null
                ? local(Stream.concat(Stream.of(build.client().toString()), Stream.of(arguments))
                        .toList())
                : withReeve("exec reeve \"$@\"", arguments);
    }

    /** Runs a script with {@code reeve} in its PATH. Pass users' text only as arguments. */
    public HostCommand withReeve(String script, String... arguments) throws IOException {
        return shell(FIND_REEVE + script, arguments);
    }

    public HostCommand shell(String script, String... arguments) throws IOException {
        return local(ssh(UNATTENDED, script, List.of(arguments)));
    }

    /** Returns an ssh command line like that of {@link #withReeve}, which may prompt the user. */
    public List<String> attended(boolean terminal, String script, List<String> arguments) throws IOException {
        return ssh(terminal ? List.of("-t", "-oLogLevel=ERROR") : List.of("-T"), FIND_REEVE + script, arguments);
    }

    /** Returns the host name or address after ssh's configuration has been applied. */
    String hostName() throws IOException, InterruptedException {
        String settings = local(tools().command("ssh", "-G", "--", requireNonNull(destination)))
                .text();
        return settings.lines()
                .filter(line -> line.startsWith("hostname "))
                .map(line -> line.substring("hostname ".length()))
                .findFirst()
                .orElse(destination);
    }

    /** Installs this build, unless the machine has it already or its owner installed Reeve. */
    public void install(RuntimeTarball tarball, Consumer<String> notes) throws IOException, InterruptedException {
        String script = "uname -m; readlink " + BASE + "/current ||"
                + " { PATH=$PATH:$HOME/.local/bin command -v reeve >/dev/null && echo own || echo none; }";
        List<String> facts = shell(script).text().lines().toList();
        if (facts.size() != 2) {
            throw new IOException(
                    "its login shell prints text at start-up, which would corrupt transfers; make it print only on a terminal");
        }
        if (List.of("own", build.id()).contains(facts.getLast())) {
            return;
        }
        String architecture = facts.getFirst().replace("x86_64", "amd64").replace("aarch64", "arm64");
        if (!architecture.equals(CurrentProcess.architecture())) {
            throw new IOException("it is " + architecture + ", and this Reeve is for " + CurrentProcess.architecture()
                    + "; install Reeve there yourself");
        }
        notes.accept("installing Reeve");
        try (InputStream input = Files.newInputStream(tarball.obtain())) {
            shell("set -- " + BASE + " \"$HOME/.local/bin\"\n" + RuntimeTarball.installScript())
                    .run(input, OutputStream.nullOutputStream());
        }
    }

    /** Returns the directory for {@code -H}'s project copies, quoted for a shell. */
    public static String projects() {
        return BASE + "/projects";
    }

    /** Passes the command as one line with single quotes, which all login shells parse the same way. */
    private List<String> ssh(List<String> options, String script, List<String> arguments) throws IOException {
        String line = Stream.concat(Stream.of("sh", "-c", script, "reeve"), arguments.stream())
                .map(ShellWords::quote)
                .collect(joining(" "));
        Stream<String> rest = Stream.of("--", requireNonNull(destination), line);
        return tools().command("ssh", Stream.concat(options.stream(), rest).toList());
    }

    private HostCommand local(List<String> command) {
        return new HostCommand(command, environment, directory);
    }

    private ToolFinder tools() {
        return new ToolFinder(Map.of(), environment.getOrDefault("PATH", ""));
    }
}
