package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.named;

import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import java.util.ArrayList;
import java.util.List;

/** The keys that decide which services run, and in which order. */
public final class DependencyKeys {
    /** A dependency, and the place where the manifest names it. */
    public record Edge(Dependency dependency, YamlField name) {
        public String target() {
            return dependency.service();
        }
    }

    private static final KeySet<Dependency> OPTION_KEYS = new KeySet<>("dependency");
    private static final Key<Dependency.Condition> CONDITION = OPTION_KEYS
            .field("condition", keyword(Dependency.Condition.class), "What to wait for. Default: service_ready.")
            .prints(Dependency::condition);
    private static final Key<Boolean> REQUIRED = OPTION_KEYS
            .field("required", BOOLEAN, "With false, the service waits only until the dependency fails.")
            .prints(Dependency::required);
    private static final Key<Boolean> RESTART = OPTION_KEYS
            .field("restart", BOOLEAN, "Restarts this service whenever the dependency is restarted or updated.")
            .prints(Dependency::restart);

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    public static final Key<List<Edge>> DEPENDS_ON = KEYS.key(
                    "depends_on",
                    named(SchemaNode.TEXT.list().or(SchemaNode.of(OPTION_KEYS).byName()), DependencyKeys::read))
            .doc("Services that must be ready before this one starts.")
            .appliesLive(spec -> spec.policy().dependsOn())
            .prints(spec -> Mappings.of(spec.policy().dependsOn().stream(), Dependency::service, OPTION_KEYS::print));
    public static final Key<List<String>> PROFILES = KEYS.unstored(
            "profiles",
            TEXT.list(),
            "The service runs only if one of these profiles is active, or if a command names it.");

    private DependencyKeys() {}

    private static List<Edge> read(YamlFields written, Section service) {
        List<Edge> edges = new ArrayList<>();
        for (YamlFields.Entry entry : written.entries()) {
            Section options = service.nested(entry.value().fields(), OPTION_KEYS);
            Dependency dependency = new Dependency(
                    entry.name(),
                    options.get(CONDITION).orElse(Dependency.Condition.SERVICE_READY),
                    options.get(REQUIRED).orElse(true),
                    options.isTrue(RESTART));
            options.finish();
            edges.add(new Edge(dependency, entry.key()));
        }
        return edges;
    }

    /** The dependencies that {@code links} and a shared network imply. A network is recreated when its owner restarts. */
    public static List<Edge> implied(Section service) {
        List<Edge> implied = new ArrayList<>();
        service.field(NetworkingKeys.NETWORK_MODE).ifPresent(field -> {
            String mode = field.text().orElse("").strip();
            if (mode.startsWith(NetworkingKeys.SERVICE)) {
                String owner = mode.substring(NetworkingKeys.SERVICE.length());
                implied.add(new Edge(new Dependency(owner, Dependency.Condition.SERVICE_STARTED, true, true), field));
            }
        });
        for (YamlField link :
                service.field(NetworkingKeys.LINKS).map(YamlField::items).orElse(List.of())) {
            link.text().ifPresent(text -> implied.add(new Edge(Dependency.plain(text.split(":", 2)[0]), link)));
        }
        return implied;
    }
}
