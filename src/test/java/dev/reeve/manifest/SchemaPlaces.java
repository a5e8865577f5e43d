package dev.reeve.manifest;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.keys.TopLevelKeys;
import dev.reeve.manifest.text.Problem;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Every place in a manifest that the schema describes, and the parser's messages for a value there. */
final class SchemaPlaces {
    static final JsonNode SCHEMA = Json.read(Json.write(TopLevelKeys.jsonSchema()), JsonNode.class);

    /** A placeholder for a name that the user chooses. */
    static final String NAME = "item";

    /** A placeholder for an item of a list. */
    static final String ITEM = "[]";

    private static final String RESOURCES = """
            "volumes": {"item": {}}, "configs": {"item": {"content": "a"}}, "secrets": {"item": {"external": true}},
            "networks": {"item": {"driver": "macvlan"}}, "include": [{"path": "other.yaml"}]""";

    /** Two processes and a container. Between them they make the parser read every mapping. */
    private static final List<JsonNode> SETTINGS = Stream.of("""
                    "command": "a", "healthcheck": {"http": 80}, "install": {"github": "a/b"},
                    "gateway": {"socks5": 1, "install": {"github": "a/b"}}""", "\"install\": {}, \"gateway\": {}", """
                    "image": "a", "volumes": ["item:/a"], "networks": ["item"], "configs": ["item"]""")
            .map(keys -> Json.read("{\"services\": {\"item\": {" + keys + "}}, " + RESOURCES + "}", JsonNode.class))
            .toList();

    /** {@code forms} are the alternatives that the schema allows there. */
    record Place(List<String> path, JsonNode declared, List<JsonNode> forms) {
        Set<String> keys() {
            Set<String> keys = new TreeSet<>();
            forms.forEach(form -> keys.addAll(form.path("properties").propertyNames()));
            keys.removeIf(key -> key.startsWith("x-"));
            return keys;
        }

        Set<String> keywords() {
            Set<String> keywords = new TreeSet<>();
            forms.forEach(form -> form.path("enum").forEach(word -> keywords.add(word.asString())));
            return keywords;
        }

        boolean is(String definition) {
            return declared.path("$ref").asString("").equals("#/definitions/" + definition);
        }

        /** As the parser's messages name it. */
        @Override
        public String toString() {
            return path.stream().filter(step -> !step.equals(ITEM)).collect(joining("."));
        }

        /** A manifest that has nothing but the value. */
        JsonNode alone(JsonNode value) {
            return put(JsonNodeFactory.instance.objectNode(), path, value);
        }

        /** The parser's messages, in each of the settings. */
        List<List<String>> problemsWith(JsonNode value) {
            return SETTINGS.stream()
                    .map(setting -> problems(put(setting.deepCopy(), path, value)))
                    .toList();
        }
    }

    private SchemaPlaces() {}

    static List<Place> all() {
        List<Place> places = new ArrayList<>();
        walk(List.of(), SCHEMA, places);
        return places;
    }

    private static void walk(List<String> path, JsonNode declared, List<Place> places) {
        Place place = new Place(path, declared, forms(declared));
        places.add(place);
        Map<String, JsonNode> inner = new LinkedHashMap<>();
        for (JsonNode form : place.forms()) {
            form.path("properties").properties().forEach(key -> inner.put(key.getKey(), key.getValue()));
            if (!form.path("additionalProperties").isEmpty()) {
                inner.put(NAME, form.get("additionalProperties"));
            }
            if (form.has("items")) {
                inner.put(ITEM, form.get("items"));
            }
        }
        inner.keySet().removeIf(key -> key.startsWith("x-"));
        inner.forEach((step, schema) ->
                walk(Stream.concat(path.stream(), Stream.of(step)).toList(), schema, places));
    }

    private static List<JsonNode> forms(JsonNode schema) {
        if (schema.has("$ref")) {
            return forms(SCHEMA.at(schema.get("$ref").asString().substring(1)));
        }
        List<JsonNode> forms = new ArrayList<>(List.of(schema));
        schema.path("anyOf").forEach(form -> forms.addAll(forms(form)));
        if (schema.has("then")) {
            forms.add(schema.get("then"));
        }
        return forms;
    }

    private static JsonNode put(JsonNode into, List<String> path, JsonNode value) {
        if (path.isEmpty()) {
            return value;
        }
        List<String> rest = path.subList(1, path.size());
        if (path.getFirst().equals(ITEM)) {
            return JsonNodeFactory.instance.arrayNode().add(put(into.path(0), rest, value));
        }
        ObjectNode mapping = into instanceof ObjectNode object ? object : JsonNodeFactory.instance.objectNode();
        return mapping.set(path.getFirst(), put(mapping.path(path.getFirst()), rest, value));
    }

    private static List<String> problems(JsonNode manifest) {
        List<Problem> problems;
        try {
            problems = FakeHost.withManifest(manifest.toString())
                    .file("other.yaml", "{}")
                    .load()
                    .warnings();
        } catch (InvalidManifestException invalid) {
            problems = invalid.problems();
        }
        return problems.stream().map(Problem::message).toList();
    }
}
