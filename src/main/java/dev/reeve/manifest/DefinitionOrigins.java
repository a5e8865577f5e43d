package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Notes which files a project is assembled from, and which of them first defines each service and route. */
final class DefinitionOrigins {
    private final Path directory;
    private final ManifestHost host;
    private final Set<String> files = new TreeSet<>();
    private final Map<String, String> services = new HashMap<>();
    private final Map<String, String> routes = new HashMap<>();
    private final Map<String, String> paths = new HashMap<>();

    /** {@code directory} is where the names of source files start. */
    DefinitionOrigins(Path directory, ManifestHost host) {
        this.directory = directory;
        this.host = host;
    }

    void noteRead(Path file) {
        files.add(host.canonical(file).toString());
    }

    /** Call it in the order in which the documents are merged. */
    void noteDefined(YamlNode.Mapping document) {
        note(document.get("services"), services);
        note(document.get("routes"), routes);
    }

    private void note(@Nullable YamlNode section, Map<String, String> origins) {
        if (section instanceof YamlNode.Mapping mapping) {
            mapping.entries()
                    .forEach((name, entry) ->
                            origins.putIfAbsent(name, pathOf(entry.position().file())));
        }
    }

    private String pathOf(SourceFile file) {
        return paths.computeIfAbsent(
                file.name(), name -> host.canonical(directory.resolve(name)).toString());
    }

    /** It reports no mistake, since it must also serve a manifest that has some. */
    ProjectOutline outline(String project, Path manifest, YamlNode.Mapping merged, RoutingSpec routing) {
        YamlFields top = new YamlFields("", merged, new Problems());
        Map<String, String> defined = new TreeMap<>();
        for (YamlNode.Entry entry : top.fields("services").entries()) {
            if (!entry.key().startsWith("x-")) {
                defined.put(entry.key(), services.getOrDefault(entry.key(), ""));
            }
        }
        Map<String, String> routed = new TreeMap<>();
        // The route for a VLAN may be implied by its gateway.
        routing.routes()
                .forEach(route -> routed.put(
                        route.name(), routes.getOrDefault(route.name(), services.getOrDefault(route.via(), ""))));
        return new ProjectOutline(manifest.toString(), files, defined, routed, volumes(project, top));
    }

    private static Set<String> volumes(String project, YamlFields top) {
        TopLevelResources declared = new TopLevelResources("volume", project, top);
        Set<String> names = new TreeSet<>();
        for (YamlNode.Entry entry : top.fields("volumes").entries()) {
            try {
                names.add(declared.name(entry.key(), declared.get(entry.key())).name());
            } catch (InvalidValueException unusable) {
                // No volume can have this name.
            }
        }
        return names;
    }
}
