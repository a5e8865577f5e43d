package dev.reeve.cli.remote;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The fleets that a user has saved. {@code current} receives commands, and is null for this machine's agent. */
public record FleetContexts(int version, @Nullable String current, Map<String, Saved> contexts) {
    /** The name of this machine's own agent. */
    public static final String LOCAL = "local";

    private static final int VERSION = 1;

    /** {@code authorities} are the fingerprints that identify its servers. */
    public record Saved(List<String> servers, String credential, List<String> authorities) {
        @Override
        public String toString() {
            return servers.toString();
        }
    }

    public static FleetContexts read(ReeveHome home) throws IOException {
        FleetContexts none = new FleetContexts(VERSION, null, Map.of());
        return exist(home)
                ? StoredJson.read(file(home), VERSION, FleetContexts.class).orElse(none)
                : none;
    }

    public static boolean exist(ReeveHome home) {
        return Files.exists(file(home));
    }

    public static void change(ReeveHome home, UnaryOperator<FleetContexts> change)
            throws IOException, InterruptedException {
        Directories.createPrivate(home.etc());
        try (FileMutex _ = FileMutex.on(file(home))) {
            Directories.replacePrivate(file(home), Json.write(change.apply(read(home))));
        }
    }

    private static Path file(ReeveHome home) {
        return home.etc().resolve("contexts.json");
    }

    public Saved require(String name) {
        Saved saved = contexts.get(name);
        if (saved == null) {
            String hint = Spelling.hint(name, contexts.keySet());
            throw new InvalidValueException("There is no context " + Values.quote(name) + "."
                    + (hint.isEmpty() ? " See `reeve context ls`." : hint));
        }
        return saved;
    }

    /** A null {@code saved} removes the context. */
    public FleetContexts with(String name, @Nullable Saved saved) {
        Map<String, Saved> changed = new TreeMap<>(contexts);
        changed.compute(name, (_, _) -> saved);
        return new FleetContexts(version, saved == null && name.equals(current) ? null : current, changed);
    }

    public FleetContexts using(String name) {
        if (!name.equals(LOCAL)) {
            require(name);
        }
        return new FleetContexts(version, name.equals(LOCAL) ? null : name, contexts);
    }
}
