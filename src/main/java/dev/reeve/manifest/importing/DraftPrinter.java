package dev.reeve.manifest.importing;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.importing.ServiceDraft.ServiceKey;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Present;
import org.snakeyaml.engine.v2.api.lowlevel.Serialize;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Prints a draft as readable YAML, with short values inline and a blank line between services. */
final class DraftPrinter {
    private static final int MAX_INLINE = 80;
    private static final Pattern TYPED_IN_OLD_YAML = Pattern.compile("(?i)y|n|yes|no|on|off|[\\d_:.+-]*\\d[\\d_:.+-]*");
    private static final Set<String> ALWAYS_BLOCKS = Set.of("environment", "depends_on", "healthcheck", "logging");

    /** The keys that {@code extends} replaces, or merges by names that all copies share. */
    private static final Set<ServiceKey> OVERRIDABLE =
            Set.of(ServiceKey.COMMAND, ServiceKey.WORKING_DIR, ServiceKey.ENVIRONMENT, ServiceKey.HEALTHCHECK);

    private static final DumpSettings SETTINGS = DumpSettings.builder()
            .setSchema(new CoreSchema())
            .setSplitLines(false)
            .setIndicatorIndent(2)
            .setIndentWithIndicator(true)
            .build();

    private DraftPrinter() {}

    static String of(ManifestDraft draft, String source) {
        StringBuilder text = new StringBuilder(comment("Imported from " + source + " by `reeve import`.", ""));
        draft.project()
                .ifPresent(name -> text.append(emit("name", node(name, false))).append('\n'));
        return text + "services:\n"
                + draft.services().stream().map(DraftPrinter::service).collect(joining("\n"));
    }

    private static String service(ServiceDraft service) {
        Map<String, Object> keys = new LinkedHashMap<>();
        shortened(service).forEach((key, value) -> keys.put(Values.name(key), value));
        return comment(service.comment(), "  ")
                + emit(service.name(), node(keys, true)).replaceAll("(?md)^(?=.)", "  ");
    }

    /** Each later copy of a process extends the first, and lists only the differences. */
    private static Map<ServiceKey, Object> shortened(ServiceDraft service) {
        Map<ServiceKey, Object> own = service.keys();
        Map<ServiceKey, Object> shared =
                service.original().map(ServiceDraft::keys).orElse(Map.of());
        Map<ServiceKey, Object> differing = new EnumMap<>(own);
        differing.entrySet().removeIf(key -> key.getValue().equals(shared.get(key.getKey())));
        if (!shared.keySet().equals(own.keySet()) || !OVERRIDABLE.containsAll(differing.keySet())) {
            return own;
        }
        if (differing.get(ServiceKey.ENVIRONMENT) instanceof Map<?, ?> variables
                && shared.get(ServiceKey.ENVIRONMENT) instanceof Map<?, ?> common) {
            if (!variables.keySet().equals(common.keySet())) {
                return own;
            }
            Map<Object, Object> changed = new LinkedHashMap<>(variables);
            changed.entrySet().removeAll(common.entrySet());
            differing.put(ServiceKey.ENVIRONMENT, changed);
        }
        differing.put(ServiceKey.EXTENDS, service.original().orElseThrow().name());
        return differing;
    }

    private static String comment(String text, String indent) {
        return text.strip()
                .lines()
                .map(line -> (indent + "# " + line.replaceAll("[\\p{C}\\p{Zl}\\p{Zp}]", " ")).stripTrailing() + "\n")
                .collect(joining());
    }

    private static String emit(String key, Node value) {
        Node root = new MappingNode(Tag.MAP, List.of(new NodeTuple(text(key), value)), FlowStyle.BLOCK);
        return new Present(SETTINGS)
                .emitToString(new Serialize(SETTINGS).serializeOne(root).iterator());
    }

    private static Node node(Object value, boolean block) {
        String text = value.toString();
        FlowStyle style = block || text.length() > MAX_INLINE || text.contains("\n") ? FlowStyle.BLOCK : FlowStyle.FLOW;
        return switch (value) {
            case Optional<?> variable ->
                variable.map(given -> node(given, false))
                        .orElseGet(() -> new ScalarNode(Tag.NULL, "", ScalarStyle.PLAIN));
            case List<?> items ->
                new SequenceNode(
                        Tag.SEQ, items.stream().map(item -> node(item, false)).toList(), style);
            case Map<?, ?> entries ->
                new MappingNode(
                        Tag.MAP,
                        entries.entrySet().stream().map(DraftPrinter::entry).toList(),
                        style);
            case Integer _ -> new ScalarNode(Tag.INT, text, ScalarStyle.PLAIN);
            case Boolean _ -> new ScalarNode(Tag.BOOL, text, ScalarStyle.PLAIN);
            default -> text(text);
        };
    }

    private static NodeTuple entry(Map.Entry<?, ?> entry) {
        String key = entry.getKey().toString();
        return new NodeTuple(text(key), node(entry.getValue(), ALWAYS_BLOCKS.contains(key)));
    }

    private static Node text(String text) {
        ScalarStyle style = ScalarStyle.PLAIN;
        if (TYPED_IN_OLD_YAML.matcher(text).matches() || text.matches("(?s).*[\\x85\\p{Zl}\\p{Zp}].*|\\s*")) {
            style = ScalarStyle.DOUBLE_QUOTED;
        } else if (text.contains("\n")) {
            // A block scalar that keeps trailing lines would absorb the blank line after the service.
            style = text.endsWith("\n\n") ? ScalarStyle.DOUBLE_QUOTED : ScalarStyle.LITERAL;
        }
        return new ScalarNode(Tag.STR, text, style);
    }
}
