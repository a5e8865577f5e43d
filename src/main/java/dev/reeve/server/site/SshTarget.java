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
import dev.reeve.server.provisioning.SetupScripts;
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
 * A machine on which commands are run: this one, or another through the user's own ssh.
 *
 * @param destination as for ssh; null for this one
 */
public record SshTarget(
        @Nullable String destination, BuildDirectory build, Map<String, String> environment, Path directory) {
    private static final String BASE = "\"${XDG_DATA_HOME:-$HOME/.local/share}/reeve\"";
    private static final String FIND_REEVE =
            "PATH=$PATH:$HOME/.local/bin; command -v reeve >/dev/null || { echo 'error: Reeve is not on that machine. With -H, `up` or `server init` installs it.' >&2; exit 1; }\n";

    /** Nobody is there to answer a question, and a dead connection must end. The user's configuration says the rest. */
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

    /** A script of Reeve's own, in which {@code reeve} is found. What users wrote goes in its arguments. */
    public HostCommand withReeve(String script, String... arguments) throws IOException {
        return shell(FIND_REEVE + script, arguments);
    }

    public HostCommand shell(String script, String... arguments) throws IOException {
        return local(ssh(UNATTENDED, script, List.of(arguments)));
    }

    /** The words for an ssh that may ask its user questions, and runs a script in which {@code reeve} is found. */
    public List<String> attended(boolean terminal, String script, List<String> arguments) throws IOException {
        return ssh(terminal ? List.of("-t", "-oLogLevel=ERROR") : List.of("-T"), FIND_REEVE + script, arguments);
    }

    /** Its name or address, once the user's configuration has had its say. */
    String hostName() throws IOException, InterruptedException {
        return local(tools().command("ssh", "-G", "--", requireNonNull(destination)))
                .text()
                .lines()
                .filter(line -> line.startsWith("hostname "))
                .map(line -> line.substring("hostname ".length()))
                .findFirst()
                .orElse(destination);
    }

    /** Gives it this build, unless it has that or a Reeve of its owner's. */
    public void install(RuntimeTarball tarball, Consumer<String> notes) throws IOException, InterruptedException {
        List<String> facts = shell(
                        "uname -m; readlink " + BASE
                                + "/current || { PATH=$PATH:$HOME/.local/bin command -v reeve >/dev/null && echo own || echo none; }")
                .text()
                .lines()
                .toList();
        if (facts.size() != 2) {
            throw new IOException(
                    "its shell prints text of its own when it starts, which would spoil what Reeve sends; have it do that only on a terminal");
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
            shell("set -- " + BASE + " \"$HOME/.local/bin\"\n" + SetupScripts.install())
                    .run(input, OutputStream.nullOutputStream());
        }
    }

    /** Where {@code -H} keeps its copies of projects, as a word for a script. */
    public static String projects() {
        return BASE + "/projects";
    }

    /** The login shell is given one line with plain quotes, which any of them reads alike. */
    private List<String> ssh(List<String> options, String script, List<String> arguments) throws IOException {
        String line = Stream.concat(Stream.of("sh", "-c", script, "reeve"), arguments.stream())
                .map(ShellWords::quote)
                .collect(joining(" "));
        return tools().command(
                        "ssh",
                        Stream.concat(options.stream(), Stream.of("--", requireNonNull(destination), line))
                                .toList());
    }

    private HostCommand local(List<String> words) {
        return new HostCommand(words, environment, directory);
    }

    private ToolFinder tools() {
        return new ToolFinder(Map.of(), environment.getOrDefault("PATH", ""));
    }
}
