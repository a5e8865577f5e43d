package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.named;

import dev.reeve.manifest.Project;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaGenerator;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.text.YamlFields;
import java.util.Map;
import java.util.stream.Stream;

/** The keys at the top level of a manifest. */
public final class TopLevelKeys {
    public static final KeySet<Project> KEYS = new KeySet<Project>("manifest")
            .acceptingExtension()
            .ignoring("version", "it is obsolete in Compose too.")
            .ignoring("models", "no service can use them in this version of Reeve.")
            .including(CompositionKeys.TOP_KEYS, _ -> null)
            .including(RepositoryUse.TOP_KEYS, _ -> null);

    public static final Key<String> NAME = KEYS.key("name", TEXT)
            .doc("The project's name. Default: the directory's name.")
            .neverRestarts()
            .prints(Project::name);
    public static final Key<YamlFields> SERVICES = KEYS.key("services", byName(ServiceKeys.KEYS))
            .doc("The services to keep running, by name.")
            .nestedKeysDecide()
            .printsEvenIfEmpty(ServiceKeys::printAll);
    static final Key<YamlFields> ROUTES = KEYS.key("routes", byName(RouteKeys.KEYS))
            .doc("Which devices go through which gateway.")
            .neverRestarts()
            .prints(RouteKeys::printAll);
    public static final Key<SecretDefinitions> SECRETS = KEYS.key(
                    "secrets", named(byName(SecretDefinitions.KEYS).schema(), SecretDefinitions::new))
            .doc("Secrets that services can use.")
            .partOfAnotherKey()
            .prints(SecretDefinitions::printAll);
    static final Key<YamlFields> VOLUMES = KEYS.key("volumes", byName(VolumeKeys.KEYS))
            .doc("Volumes that containers store data in.")
            .partOfAnotherKey()
            .prints(VolumeKeys::printAll);
    static final Key<YamlFields> NETWORKS = KEYS.key("networks", byName(NetworkKeys.KEYS))
            .doc("Networks that containers join.")
            .partOfAnotherKey()
            .prints(project -> NetworkKeys.printAll(containers(project)));
    static final Key<YamlFields> CONFIGS = KEYS.key("configs", byName(ConfigKeys.DEFINITION_KEYS))
            .doc("Files that containers can use.")
            .partOfAnotherKey()
            .prints(project -> ConfigKeys.printAll(containers(project)));

    private TopLevelKeys() {}

    /** Returns the project as {@code reeve check} prints it, with every variable, file, alias and default resolved. */
    public static Map<String, Object> print(Project project) {
        return KEYS.print(project);
    }

    public static Map<String, Object> jsonSchema() {
        return SchemaGenerator.generate("Reeve manifest", "The services of one project.", KEYS);
    }

    private static ValueType<YamlFields> byName(KeySet<?> keys) {
        return named(SchemaNode.of(keys).byNameOrExtension());
    }

    private static Stream<ContainerSpec> containers(Project project) {
        return project.services().stream().flatMap(spec -> spec.findContainer().stream());
    }
}
