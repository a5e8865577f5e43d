package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The directories of one installation. They are under {@code REEVE_HOME} if that is set. Otherwise root uses the system
 * directories, and other users use their XDG directories. The thin client duplicates the rule for {@code sockets}.
 *
 * @param sockets differs from {@code run} for a user, whose runtime directory is deleted at logout and unset in cron
 * @param settings the variables that make another process use the same directories
 */
public record ReeveHome(
        Path etc, Path run, Path sockets, Path state, Path log, Path cache, Map<String, String> settings) {
    public static ReeveHome of(Map<String, String> environment, Path directory, int uid) {
        String named = environment.getOrDefault("REEVE_HOME", "");
        if (!named.isEmpty()) {
            Path home = directory.resolve(named);
            return new ReeveHome(
                    home.resolve("etc"),
                    home.resolve("run"),
                    home.resolve("run"),
                    home.resolve("state"),
                    home.resolve("log"),
                    home.resolve("cache"),
                    Map.of("REEVE_HOME", home.toString()));
        }
        if (uid == 0) {
            return new ReeveHome(
                    Path.of("/etc/reeve"),
                    Path.of("/run/reeve"),
                    Path.of("/run/reeve"),
                    Path.of("/var/lib/reeve"),
                    Path.of("/var/log/reeve"),
                    Path.of("/var/cache/reeve"),
                    Map.of());
        }
        Path states = xdg(environment, "XDG_STATE_HOME", ".local/state")
                .orElseThrow(() -> DaemonFailure.of(
                        "Neither HOME nor REEVE_HOME is set, so Reeve has no directory for its files."));
        Map<String, String> settings = new HashMap<>(Map.of("XDG_STATE_HOME", states.toString()));
        // After su, the variable may still name another user's directory.
        Optional<Path> runtime = absolute(environment, "XDG_RUNTIME_DIR").filter(Files::isWritable);
        runtime.ifPresent(path -> settings.put("XDG_RUNTIME_DIR", path.toString()));
        Path state = states.resolve("reeve");
        Path configs = xdg(environment, "XDG_CONFIG_HOME", ".config").orElse(states);
        settings.put("XDG_CONFIG_HOME", configs.toString());
        Path caches = xdg(environment, "XDG_CACHE_HOME", ".cache").orElse(states);
        settings.put("XDG_CACHE_HOME", caches.toString());
        return new ReeveHome(
                configs.resolve("reeve"),
                runtime.map(path -> path.resolve("reeve")).orElse(state.resolve("run")),
                state.resolve("run"),
                state,
                state.resolve("log"),
                caches.resolve("reeve"),
                settings);
    }

    /** A daemon's files. The lock is in the state directory, where no logout or temp-file cleaner removes it. */
    public DaemonFiles daemon(String name) {
        return new DaemonFiles(
                name, state.resolve(name + ".lock"), run.resolve(name + ".pid"), log.resolve(name + ".log"));
    }

    public List<Path> directories() {
        return List.of(etc, run, sockets, state, log, cache);
    }

    /** Returns true for {@code REEVE_HOME}, for these directories, and for anything below these directories. */
    public boolean owns(Path directory) {
        return directory.toString().equals(settings.get("REEVE_HOME"))
                || directories().stream().anyMatch(directory::startsWith);
    }

    /** When running as root, lets other users traverse the home's directories down to this one. */
    public void allowTraversal(Path directory) throws IOException {
        for (Path step = directory; CurrentProcess.uid() == 0 && step != null && owns(step); step = step.getParent()) {
            Directories.allowTraversal(step);
        }
    }

    /** Refuses another user's home. Root would otherwise create files that the owner's agent cannot open. */
    public void expectOwn() throws IOException {
        if (Files.exists(state) && (Integer) Files.getAttribute(state, "unix:uid") != CurrentProcess.uid()) {
            throw DaemonFailure.of(
                    state + " belongs to " + Files.getOwner(state).getName()
                            + ". Run reeve as that user, or set REEVE_HOME to a directory of your own.");
        }
    }

    /** Returns sixteen hexadecimal digits that identify this home on the machine. */
    public String hash() throws IOException {
        long hash = 0;
        for (byte b : Directories.resolveLinks(state).toString().getBytes(UTF_8)) {
            hash = (hash ^ (b & 0xff)) * 0x100000001b3L; // FNV-1a's step; a digest would load the security providers
        }
        return HexFormat.of().toHexDigits(hash);
    }

    public Path store() {
        return state.resolve("agent.db");
    }

    public Path catalog() {
        return etc.resolve("catalog");
    }

    public Path agentSettings() {
        return etc.resolve("agent.yaml");
    }

    public Path agentSocket() {
        return sockets.resolve("agent.sock");
    }

    private static Optional<Path> xdg(Map<String, String> environment, String name, String belowHome) {
        return absolute(environment, name)
                .or(() -> absolute(environment, "HOME").map(home -> home.resolve(belowHome)));
    }

    /** Reads a variable that names a path. A relative path is ignored, as the XDG specification requires. */
    public static Optional<Path> absolute(Map<String, String> environment, String name) {
        return Optional.ofNullable(environment.get(name))
                .filter(value -> value.startsWith("/"))
                .map(Path::of);
    }
}
