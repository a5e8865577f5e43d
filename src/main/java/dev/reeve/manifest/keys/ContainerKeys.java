package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.named;

import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.text.YamlFields;
import java.util.Map;

/** Builds the spec of a container or microVM, and declares the keys that belong to no other topic. */
public final class ContainerKeys {
    static final KeySet<ContainerSpec> KEYS = new KeySet<>("service", Runtimes.IMAGE);
    private static final Key<Map<String, String>> LABELS = KEYS.key(
                    "labels", named(SchemaNode.ASSIGNMENTS).map(YamlFields::texts))
            .doc("Labels that `status --json` shows.")
            .onlyFor(Runtimes.IMAGE_ELSE_IGNORED)
            .restarts()
            .prints(ContainerSpec::labels);
    private static final Key<Boolean> INIT = KEYS.key("init", BOOLEAN)
            .doc("Runs a small init process beside the command.")
            .onlyFor(Runtimes.imageElseIgnored("Reeve always reaps a service's processes."))
            .restarts()
            .printsIfTrue(ContainerSpec::init);

    private ContainerKeys() {}

    public static RuntimeSpec.FromImage read(Section service) {
        Networking networking = NetworkingKeys.read(service);
        ContainerSpec container = new ContainerSpec(
                ImageKeys.read(service),
                service.get(ImageKeys.ENTRYPOINT).map(CommandLine::arguments).orElse(null),
                service.get(ProcessKeys.COMMAND).map(CommandLine::arguments).orElse(null),
                service.list(MountKeys.VOLUMES),
                service.list(ConfigKeys.CONFIGS),
                PrivilegeKeys.read(service),
                networking,
                service.isTrue(INIT),
                service.isTrue(ProcessKeys.STDIN_OPEN),
                service.value(LABELS),
                null);
        return ImageKeys.isMicrovm(service) ? new RuntimeSpec.Microvm(container) : new RuntimeSpec.Container(container);
    }
}
