package dev.reeve.manifest.text;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A piece of YAML, with aliases and merge keys resolved. A scalar is its source text: the schema gives it a type. */
public sealed interface Node {
    Position position();

    record Scalar(String text, Position position) implements Node {}

    /** No value, {@code null} or {@code ~}. */
    record Empty(Position position) implements Node {}

    /** Stands where a mistake has been reported, so that it is not reported again in other words. */
    record Broken(Position position) implements Node {}

    record Sequence(List<Node> items, Position position) implements Node {}

    record Mapping(Map<String, Entry> entries, Position position) implements Node {
        public @Nullable Node get(String key) {
            Entry entry = entries.get(key);
            return entry == null ? null : entry.value();
        }

        /** A copy in which each value is what {@code change} makes of its entry. */
        public Mapping map(Function<Entry, Node> change) {
            Map<String, Entry> changed = new LinkedHashMap<>();
            entries.forEach((key, entry) -> changed.put(key, entry.with(change.apply(entry))));
            return new Mapping(changed, position);
        }
    }

    /** A key, where it stands, and its value. */
    record Entry(String key, Position position, Node value, Overlay overlay) {
        public Entry with(Node changed) {
            return new Entry(key, position, changed, overlay);
        }
    }

    /** How an entry meets its namesake from an earlier file. */
    enum Overlay {
        MERGE,
        OVERRIDE,
        RESET
    }
}
