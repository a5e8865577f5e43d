package dev.reeve.server.provisioning;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.host.tool.ToolFinder;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A bare repository of Reeve's own, through the host's git. */
public record GitRepository(Path directory, Map<String, String> environment) {
    /** Nothing may go on in the background, or write beside an index. */
    private static final List<String> SETTINGS = List.of(
            "gc.autoDetach=false",
            "maintenance.autoDetach=false",
            "core.fsmonitor=false",
            "core.splitIndex=false",
            "core.untrackedCache=false",
            "core.hooksPath=/dev/null");

    /** The caller's settings count, such as which files to ignore, but no variable that would lead git elsewhere. */
    static GitRepository at(Path directory, Map<String, String> caller) {
        Map<String, String> kept = new HashMap<>(caller);
        kept.keySet().retainAll(Set.of("PATH", "HOME", "XDG_CONFIG_HOME"));
        return new GitRepository(directory, kept);
    }

    void create() throws IOException, InterruptedException {
        if (Files.notExists(directory.resolve("objects"))) {
            Directories.createPrivate(directory);
            command("init", "--quiet", "--bare", "--template=", ".").text();
        }
    }

    public HostCommand command(String... arguments) throws IOException {
        return in(directory, Map.of("GIT_DIR", directory.toString()), arguments);
    }

    public HostCommand in(Path directory, Map<String, String> variables, String... arguments) throws IOException {
        List<String> words =
                new ArrayList<>(new ToolFinder(Map.of(), environment.getOrDefault("PATH", "")).command("git"));
        SETTINGS.forEach(setting -> words.addAll(List.of("-c", setting)));
        words.addAll(List.of(arguments));
        Map<String, String> all = new HashMap<>(environment);
        all.putAll(variables);
        return new HostCommand(words, all, directory);
    }

    /** Empty if it has none of that name. */
    Optional<String> commit(String ref) throws IOException, InterruptedException {
        return Files.exists(directory.resolve("objects"))
                ? answer(command("rev-parse", "--quiet", "--verify", "--end-of-options", ref + "^{commit}"))
                : Optional.empty();
    }

    /** Of a command that says no by failing. */
    static Optional<String> answer(HostCommand command) throws IOException, InterruptedException {
        ByteArrayOutputStream said = new ByteArrayOutputStream();
        return command.run(InputStream.nullInputStream(), said, OutputStream.nullOutputStream()) == 0
                ? Optional.of(said.toString(UTF_8).strip())
                : Optional.empty();
    }
}
