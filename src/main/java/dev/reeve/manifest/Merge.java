package dev.reeve.manifest;

import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Problems;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lays one file over another by Compose's rules: scalars replace, mappings merge, lists append. */
final class Merge {
    private static final String OWN_KEYS = "x-reeve";
    private static final Set<String> REPLACED_LISTS = Set.of("command", "entrypoint", "test", "status");

    private final Problems problems;

    Merge(Problems problems) {
        this.problems = problems;
    }

    /** Of files that have been {@linkplain #normalize normalized}. */
    static Node.Mapping files(List<Node.Mapping> files) {
        Node.Mapping merged = new Node.Mapping(Map.of(), files.getFirst().position());
        for (Node.Mapping file : files) {
            merged = mappings(merged, file, true);
        }
        return merged;
    }

    static Node.Mapping service(Node.Mapping base, Node.Mapping extension) {
        return mappings(base, extension, true);
    }

    Node.Mapping normalize(Node.Mapping file) {
        return liftOwnKeys(file).map(this::normalizeTop);
    }

    /** For laying a user's keys over a catalogue entry's, where a list of theirs is the whole list. */
    static Node.Mapping replacingLists(Node.Mapping base, Node.Mapping overlay) {
        return mappings(base, overlay, false);
    }

    Node.Mapping normalizeService(Node.Mapping keys) {
        return liftOwnKeys(keys).map(this::longForm);
    }

    private Node normalizeTop(Node.Entry top) {
        if (top.key().equals("services") && top.value() instanceof Node.Mapping services) {
            return services.map(
                    service -> service.value() instanceof Node.Mapping keys ? normalizeService(keys) : service.value());
        }
        return top.value();
    }

    /** Keys under {@code x-reeve} count as if they stood beside it, and win over their namesakes there. */
    private Node.Mapping liftOwnKeys(Node.Mapping mapping) {
        Node own = mapping.get(OWN_KEYS);
        if (own instanceof Node.Mapping keys) {
            return mappings(mapping, keys, true);
        }
        if (own instanceof Node.Scalar || own instanceof Node.Sequence) {
            problems.error(own.position(), "x-reeve must be a mapping of keys to values.");
        }
        return mapping;
    }

    /** Brings a key with several spellings into one, so that two files can use different ones. */
    private Node longForm(Node.Entry entry) {
        Node value = entry.value();
        return switch (entry.key()) {
            case "environment", "labels", "sysctls", "args", "additional_contexts" ->
                value instanceof Node.Sequence list ? keyed(list, entry.key(), Merge::variable) : value;
            case "depends_on", "networks" ->
                value instanceof Node.Sequence list
                        ? keyed(list, entry.key(), name -> entry(name.text(), new Node.Empty(name.position())))
                        : value;
            case "env_file", "dns", "dns_search", "tmpfs" ->
                value instanceof Node.Scalar ? new Node.Sequence(List.of(value), value.position()) : value;
            case "extra_hosts" -> value instanceof Node.Mapping hosts ? assignments(hosts) : value;
            case "healthcheck" -> value instanceof Node.Mapping keys ? liftOwnKeys(keys) : value;
            case "build" ->
                switch (value) {
                    case Node.Scalar _ -> Node.Mapping.empty(value.position()).with("context", value);
                    case Node.Mapping keys -> keys.map(this::longForm);
                    case Node.Sequence _, Node.Empty _, Node.Broken _ -> value;
                };
            default -> value;
        };
    }

    /** A key may have a list of values, and then has an item for each. */
    private static Node assignments(Node.Mapping mapping) {
        List<Node> items = new ArrayList<>();
        for (Node.Entry entry : mapping.entries().values()) {
            for (Node value : entry.value() instanceof Node.Sequence list ? list.items() : List.of(entry.value())) {
                items.add(
                        value instanceof Node.Scalar text
                                ? new Node.Scalar(entry.key() + "=" + text.text(), text.position())
                                : value);
            }
        }
        return new Node.Sequence(items, mapping.position());
    }

    private Node keyed(Node.Sequence list, String key, Function<Node.Scalar, Node.Entry> toEntry) {
        Map<String, Node.Entry> entries = new LinkedHashMap<>();
        for (Node item : list.items()) {
            if (item instanceof Node.Scalar scalar) {
                Node.Entry entry = toEntry.apply(scalar);
                entries.put(entry.key(), entry);
            } else if (!(item instanceof Node.Broken)) {
                problems.error(
                        item.position(),
                        key + ": An item of this list must be text. For 'key: value' pairs, leave out the dashes.");
            }
        }
        return new Node.Mapping(entries, list.position());
    }

    private static Node.Entry variable(Node.Scalar assignment) {
        String[] parts = assignment.text().split("=", 2);
        return entry(
                parts[0],
                parts.length == 1
                        ? new Node.Empty(assignment.position(), true)
                        : new Node.Scalar(parts[1], assignment.position()));
    }

    private static Node.Entry entry(String key, Node value) {
        return new Node.Entry(key, value.position(), value, Node.Overlay.MERGE);
    }

    private static Node.Mapping mappings(Node.Mapping base, Node.Mapping overlay, boolean listsAppend) {
        Map<String, Node.Entry> merged = new LinkedHashMap<>(base.entries());
        overlay.entries().forEach((key, entry) -> {
            Node under = entry.overlay() == Node.Overlay.MERGE ? base.get(key) : null;
            if (entry.overlay() == Node.Overlay.RESET) {
                merged.remove(key);
            } else {
                merged.put(key, entry.with(values(key, under, entry.value(), listsAppend && !key.equals("config"))));
            }
        });
        return new Node.Mapping(merged, base.entries().isEmpty() ? overlay.position() : base.position());
    }

    private static Node values(String key, @Nullable Node base, Node overlay, boolean listsAppend) {
        if (overlay instanceof Node.Mapping over) {
            Node.Mapping under =
                    base instanceof Node.Mapping mapping ? mapping : new Node.Mapping(Map.of(), over.position());
            Node.Mapping merged =
                    mappings(key.equals("healthcheck") ? withoutReplacedProbe(under, over) : under, over, listsAppend);
            return key.equals("environment") && base != null ? listed(merged) : merged;
        }
        if (base instanceof Node.Sequence under
                && overlay instanceof Node.Sequence over
                && listsAppend
                && !REPLACED_LISTS.contains(key)) {
            return new Node.Sequence(
                    Stream.concat(under.items().stream(), over.items().stream()).toList(), under.position());
        }
        return overlay instanceof Node.Empty && base instanceof Node.Mapping ? base : overlay;
    }

    /** Compose merges two environments as lists, whichever way they were written. */
    private static Node.Mapping listed(Node.Mapping variables) {
        return variables.map(entry ->
                entry.value() instanceof Node.Empty empty ? new Node.Empty(empty.position(), true) : entry.value());
    }

    /** A health check has one probe, so a later one of another kind takes the earlier one's place. */
    private static Node.Mapping withoutReplacedProbe(Node.Mapping base, Node.Mapping overlay) {
        if (HealthCheckReader.PROBE_KEYS.stream().noneMatch(key -> overlay.get(key) != null && base.get(key) == null)) {
            return base;
        }
        Map<String, Node.Entry> kept = new LinkedHashMap<>(base.entries());
        HealthCheckReader.PROBE_KEYS.forEach(kept::remove);
        return new Node.Mapping(kept, base.position());
    }
}
