package dev.reeve.server.provisioning;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.host.tool.ToolFinder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A bare repository that Reeve manages with the host's git. */
public record GitRepository(Path directory, Map<String, String> environment) {
    /** These prevent background processes, and extra files beside an index. */
    private static final List<String> SETTINGS = List.of(
            "gc.autoDetach=false",
            "maintenance.autoDetach=false",
            "core.fsmonitor=false",
            "core.splitIndex=false",
            "core.untrackedCache=false",
            "core.hooksPath=/dev/null");

    /** Keeps the caller's git configuration, but drops variables that could select another repository. */
    static GitRepository at(Path directory, Map<String, String> caller) {
        Map<String, String> kept = new HashMap<>(caller);
        kept.keySet().retainAll(Set.of("PATH", "HOME", "XDG_CONFIG_HOME"));
        return new GitRepository(directory, kept);
    }

    void create() throws IOException, InterruptedException {
        if (Files.notExists(directory.resolve("objects"))) {
            Directories.createPrivate(directory);
            run("init", "--quiet", "--bare", "--template=", ".");
        }
    }

    /** Runs git on this repository, and returns its output. */
    String run(String... arguments) throws IOException, InterruptedException {
        return command(arguments).text();
    }

    HostCommand command(String... arguments) throws IOException {
        return in(directory, Map.of("GIT_DIR", directory.toString()), arguments);
    }

    public HostCommand in(Path directory, Map<String, String> variables, String... arguments) throws IOException {
        List<String> command =
                new ArrayList<>(new ToolFinder(Map.of(), environment.getOrDefault("PATH", "")).command("git"));
        SETTINGS.forEach(setting -> command.addAll(List.of("-c", setting)));
        command.addAll(List.of(arguments));
        Map<String, String> all = new HashMap<>(environment);
        all.putAll(variables);
        return new HostCommand(command, all, directory);
    }

    /** Resolves a ref to a commit, if it exists. */
    Optional<String> commit(String ref) throws IOException, InterruptedException {
        return Files.exists(directory.resolve("objects"))
                ? command("rev-parse", "--quiet", "--verify", "--end-of-options", ref + "^{commit}")
                        .tryText()
                : Optional.empty();
    }
}
