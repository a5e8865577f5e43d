package dev.reeve.remote;

import dev.reeve.daemon.Home;
import dev.reeve.json.Json;
import dev.reeve.json.StoredJson;
import dev.reeve.linux.Exclusive;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The fleets that a user has saved.
 *
 * @param current the one that commands go to; null for this machine's agent
 */
public record Contexts(int version, @Nullable String current, Map<String, Saved> contexts) {
    /** The name of this machine's own agent. */
    public static final String LOCAL = "local";

    private static final int VERSION = 1;

    /** {@code authorities} are the fingerprints by which to know its servers. */
    public record Saved(List<String> servers, String credential, List<String> authorities) {
        @Override
        public String toString() {
            return servers.toString();
        }
    }

    public static Contexts read(Home home) throws IOException {
        Contexts none = new Contexts(VERSION, null, Map.of());
        return exist(home)
                ? StoredJson.read(file(home), VERSION, Contexts.class).orElse(none)
                : none;
    }

    public static boolean exist(Home home) {
        return Files.exists(file(home));
    }

    public static void change(Home home, UnaryOperator<Contexts> change) throws IOException, InterruptedException {
        Folders.createPrivate(home.etc());
        try (Exclusive _ = Exclusive.on(file(home))) {
            Folders.replaceSecretly(file(home), Json.write(change.apply(read(home))));
        }
    }

    private static Path file(Home home) {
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

    /** Null takes it away. */
    public Contexts with(String name, @Nullable Saved saved) {
        Map<String, Saved> changed = new TreeMap<>(contexts);
        changed.compute(name, (_, _) -> saved);
        return new Contexts(version, saved == null && name.equals(current) ? null : current, changed);
    }

    public Contexts using(String name) {
        if (!name.equals(LOCAL)) {
            require(name);
        }
        return new Contexts(version, name.equals(LOCAL) ? null : name, contexts);
    }
}
