package dev.reeve.manifest.text;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A piece of YAML, with aliases and merge keys resolved. A scalar is its source text: its key's declaration gives it a type. */
public sealed interface YamlNode {
    /** The memory that a node uses, including the copies that are made of it on the way to a spec. */
    long ESTIMATED_BYTES = 200;

    SourcePosition position();

    /** Returns a copy of a list or a mapping with each item or value changed. Returns any other node as it is. */
    default YamlNode mapChildren(UnaryOperator<YamlNode> change) {
        return switch (this) {
            case Sequence list -> new Sequence(list.items.stream().map(change).toList(), list.position);
            case Mapping mapping -> mapping.map(entry -> change.apply(entry.value));
            case Scalar _, Empty _, Broken _ -> this;
        };
    }

    /** Returns a copy with each scalar replaced, at any depth. Keys stay as they are. */
    default YamlNode mapScalars(Function<Scalar, YamlNode> change) {
        return this instanceof Scalar scalar ? change.apply(scalar) : mapChildren(child -> child.mapScalars(change));
    }

    /** Returns a copy with the value of one key changed, if this is a mapping that has the key. */
    default YamlNode mapKey(String key, UnaryOperator<YamlNode> change) {
        return this;
    }

    /** {@code bare} is true for one that was written without quotes. */
    record Scalar(String text, boolean bare, SourcePosition position) implements YamlNode {
        public Scalar(String text, SourcePosition position) {
            this(text, false, position);
        }
    }

    /** No value, {@code null} or {@code ~}. {@code listed} is true for a name that Compose treats as an item of a list. */
    record Empty(SourcePosition position, boolean listed) implements YamlNode {
        public Empty(SourcePosition position) {
            this(position, false);
        }
    }

    /** Replaces a value whose error has been reported, so that it causes no second error. */
    record Broken(SourcePosition position) implements YamlNode {}

    record Sequence(List<YamlNode> items, SourcePosition position) implements YamlNode {}

    record Mapping(Map<String, Entry> entries, SourcePosition position) implements YamlNode {
        public static Mapping empty(SourcePosition position) {
            return new Mapping(Map.of(), position);
        }

        @Override
        public Mapping mapKey(String key, UnaryOperator<YamlNode> change) {
            return map(entry -> entry.key.equals(key) ? change.apply(entry.value) : entry.value);
        }

        /** The value at the end of a path of keys. */
        public @Nullable YamlNode at(String... keys) {
            YamlNode node = this;
            for (String key : keys) {
                node = node instanceof Mapping mapping ? mapping.get(key) : null;
            }
            return node;
        }

        public Mapping with(String key, YamlNode value) {
            Map<String, Entry> more = new LinkedHashMap<>(entries);
            more.put(key, Entry.of(key, value));
            return new Mapping(more, position);
        }

        public Mapping without(String... keys) {
            Map<String, Entry> kept = new LinkedHashMap<>(entries);
            List.of(keys).forEach(kept::remove);
            return new Mapping(kept, position);
        }

        public @Nullable YamlNode get(String key) {
            Entry entry = entries.get(key);
            return entry == null ? null : entry.value();
        }

        /** A copy in which each value is the result of {@code change} for its entry. */
        public Mapping map(Function<Entry, YamlNode> change) {
            Map<String, Entry> changed = new LinkedHashMap<>();
            entries.forEach((key, entry) -> changed.put(key, entry.with(change.apply(entry))));
            return new Mapping(changed, position);
        }
    }

    /** A key, its position, and its value. */
    record Entry(String key, SourcePosition position, YamlNode value, Overlay overlay) {
        public static Entry of(String key, YamlNode value) {
            return new Entry(key, value.position(), value, Overlay.MERGE);
        }

        public Entry with(YamlNode changed) {
            return new Entry(key, position, changed, overlay);
        }
    }

    /** How an entry is merged with the same key from an earlier file. */
    enum Overlay {
        MERGE,
        OVERRIDE,
        RESET
    }
}
