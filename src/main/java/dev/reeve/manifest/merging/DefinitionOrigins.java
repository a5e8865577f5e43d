package dev.reeve.manifest.merging;

import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.keys.TopLevelKeys;
import dev.reeve.manifest.keys.VolumeKeys;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Records which files a project is assembled from, and which of them first defines each service and route. */
public final class DefinitionOrigins {
    private final Path directory;
    private final ManifestHost host;
    private final Set<String> files = new TreeSet<>();
    private final Map<String, String> services = new HashMap<>();
    private final Map<String, String> routes = new HashMap<>();
    private final Map<String, String> paths = new HashMap<>();

    /** {@code directory} is where the names of source files start. */
    public DefinitionOrigins(Path directory, ManifestHost host) {
        this.directory = directory;
        this.host = host;
    }

    public void recordRead(Path file) {
        files.add(host.canonical(file).toString());
    }

    /** Call it in the order in which the documents are merged. */
    void recordDefinitions(YamlNode.Mapping document) {
        recordOrigins(document.get("services"), services);
        recordOrigins(document.get("routes"), routes);
    }

    private void recordOrigins(@Nullable YamlNode section, Map<String, String> origins) {
        if (section instanceof YamlNode.Mapping mapping) {
            for (YamlNode.Entry entry : mapping.entries().values()) {
                origins.putIfAbsent(entry.key(), pathOf(entry.position().file()));
            }
        }
    }

    private String pathOf(SourceFile file) {
        return paths.computeIfAbsent(
                file.name(), name -> host.canonical(directory.resolve(name)).toString());
    }

    /** It reports no errors, since it must also work for an invalid manifest. */
    public ProjectOutline outline(Path manifest, Section merged, RoutingSpec routing) {
        Section top = Section.root(
                new YamlFields("", merged.fields().mapping(), new Problems()), TopLevelKeys.KEYS, merged.context());
        Map<String, String> defined = new TreeMap<>();
        for (YamlFields.Entry entry : top.value(TopLevelKeys.SERVICES).definitions()) {
            defined.put(entry.name(), services.getOrDefault(entry.name(), ""));
        }
        Map<String, String> routed = new TreeMap<>();
        // The route for a VLAN may be implied by its gateway.
        for (RouteSpec route : routing.routes()) {
            routed.put(route.name(), routes.getOrDefault(route.name(), services.getOrDefault(route.via(), "")));
        }
        return new ProjectOutline(manifest.toString(), files, defined, routed, VolumeKeys.names(top));
    }
}
