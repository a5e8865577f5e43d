package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueTypes.BOOLEAN;
import static dev.reeve.manifest.schema.ValueTypes.TEXT;
import static dev.reeve.manifest.schema.ValueTypes.keyword;
import static dev.reeve.manifest.schema.ValueTypes.named;

import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.util.ArrayList;
import java.util.List;

/** The keys that decide which services run, and in which order. */
public final class DependencyKeys {
    /** A dependency, and the place where the manifest names it. */
    public record Edge(Dependency dependency, YamlField name) {}

    private static final KeySet<Dependency> OPTION_KEYS = new KeySet<>("dependency");
    private static final Key<Dependency.Condition> CONDITION = OPTION_KEYS
            .key("condition", keyword(Dependency.Condition.class), "What to wait for. Default: service_ready.")
            .partOfParent()
            .prints(Dependency::condition);
    private static final Key<Boolean> REQUIRED = OPTION_KEYS
            .key("required", BOOLEAN, "With false, the service waits only until the dependency fails.")
            .partOfParent()
            .prints(Dependency::required);
    private static final Key<Boolean> RESTART = OPTION_KEYS
            .key("restart", BOOLEAN, "Restarts this service whenever the dependency is restarted or updated.")
            .partOfParent()
            .prints(Dependency::restart);

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    public static final Key<List<Edge>> DEPENDS_ON = KEYS.key(
                    "depends_on",
                    named(SchemaNode.TEXT.list().or(SchemaNode.of(OPTION_KEYS).byName()), DependencyKeys::read),
                    "Services that must be ready before this one starts.")
            .appliesLive(spec -> spec.policy().dependsOn())
            .prints(spec -> Mappings.of(spec.policy().dependsOn().stream(), Dependency::service, OPTION_KEYS::print));
    public static final Key<List<String>> PROFILES = KEYS.key(
                    "profiles",
                    TEXT.list(),
                    "The service runs only if one of these profiles is active, or if a command names it.")
            .neverRestarts()
            .notPrinted();

    private DependencyKeys() {}

    private static List<Edge> read(YamlFields written, Section service) {
        List<Edge> edges = new ArrayList<>();
        for (YamlNode.Entry entry : written.entries()) {
            Section options = service.nested(written.valueOf(entry).fields(), OPTION_KEYS);
            Dependency dependency = new Dependency(
                    entry.key(),
                    options.get(CONDITION).orElse(Dependency.Condition.SERVICE_READY),
                    options.get(REQUIRED).orElse(true),
                    options.isTrue(RESTART));
            options.finish();
            edges.add(new Edge(dependency, written.keyOf(entry)));
        }
        return edges;
    }

    /** The dependencies that {@code links} and a shared network imply. A network is recreated when its owner restarts. */
    public static List<Edge> implied(Section service) {
        List<Edge> implied = new ArrayList<>();
        service.field(NetworkingKeys.NETWORK_MODE)
                .ifPresent(field -> field.text()
                        .map(String::strip)
                        .filter(mode -> mode.startsWith(NetworkingKeys.SERVICE))
                        .map(mode -> mode.substring(NetworkingKeys.SERVICE.length()))
                        .ifPresent(owner -> implied.add(new Edge(
                                new Dependency(owner, Dependency.Condition.SERVICE_STARTED, true, true), field))));
        for (YamlField link :
                service.field(NetworkingKeys.LINKS).map(YamlField::items).orElse(List.of())) {
            link.text().ifPresent(text -> implied.add(new Edge(Dependency.plain(text.split(":", 2)[0]), link)));
        }
        return implied;
    }
}
