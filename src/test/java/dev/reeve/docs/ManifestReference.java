package dev.reeve.docs;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares the manifest reference with the JSON Schema. A top-level key or a service key needs a heading and a place in
 * the index. A nested key must be mentioned under the heading of a key that contains it. A Compose key that Reeve
 * refuses or ignores belongs on the compatibility page instead.
 */
public final class ManifestReference {
    private record Property(String name, Map<?, ?> schema) {}

    private static final String DEFINITIONS = "#/definitions/";
    private static final List<String> UNSUPPORTED = List.of(DEFINITIONS + "refused", DEFINITIONS + "ignored");

    private final List<Page> sections;
    private final Page compose;
    private final Map<?, ?> schema;

    public ManifestReference(List<Page> pages, Page compose, Map<String, Object> schema) {
        this.sections = pages.stream().flatMap(page -> page.sections().stream()).toList();
        this.compose = compose;
        this.schema = schema;
    }

    /** Returns what the reference lacks. */
    public List<String> gaps() {
        Page index = sections.stream()
                .filter(section -> section.heading().equals("Index of keys"))
                .findFirst()
                .orElseThrow();
        List<String> gaps = new ArrayList<>();
        Stream.concat(keys(schema), keys(definition(DEFINITIONS + "service"))).forEach(key -> {
            if (isUnsupported(key)) {
                check(key, key.name(), List.of(), gaps);
                return;
            }
            if (!index.mentions(key.name())) {
                gaps.add(key.name() + ": not in the index");
            }
            if (headed(key.name()).findAny().isEmpty()) {
                gaps.add(key.name() + ": no heading");
            } else if (!key.name().equals("services")) {
                check(key, key.name(), List.of(), gaps);
            }
        });
        return gaps;
    }

    private void check(Property key, String path, List<Page> enclosing, List<String> gaps) {
        List<Page> places =
                Stream.concat(enclosing.stream(), headed(key.name())).toList();
        if (key.name().equals("x-reeve")) {
            return; // it only repeats the keys beside it
        }
        if (isUnsupported(key)) {
            if (!compose.mentions(key.name())) {
                gaps.add(path + ": not in " + compose.file());
            }
        } else if (places.stream().noneMatch(section -> section.mentions(key.name()))) {
            gaps.add(path + ": not mentioned");
        } else {
            keys(key.schema()).forEach(nested -> check(nested, path + "." + nested.name(), places, gaps));
        }
    }

    private Stream<Page> headed(String key) {
        return sections.stream().filter(section -> section.heading().matches(".*`([a-z_]+\\.)*" + key + "`.*"));
    }

    /** The keys of every mapping that a value of this schema can be, or can contain as an item. */
    private Stream<Property> keys(@Nullable Object node) {
        return switch (node) {
            case List<?> alternatives -> alternatives.stream().flatMap(this::keys);
            case Map<?, ?> map ->
                map.entrySet().stream().flatMap(entry -> switch (entry.getKey().toString()) {
                    case "properties" ->
                        ((Map<?, ?>) entry.getValue())
                                .entrySet().stream()
                                        .map(key -> new Property(key.getKey().toString(), (Map<?, ?>) key.getValue()));
                    case "$ref" -> keys(definition(entry.getValue().toString()));
                    case "definitions" -> Stream.empty();
                    default -> keys(entry.getValue());
                });
            case null, default -> Stream.empty();
        };
    }

    private Object definition(String reference) {
        Map<?, ?> definitions = (Map<?, ?>) requireNonNull(schema.get("definitions"));
        return requireNonNull(definitions.get(reference.substring(DEFINITIONS.length())), reference);
    }

    private static boolean isUnsupported(Property key) {
        return UNSUPPORTED.contains(String.valueOf(key.schema().get("$ref")));
    }
}
