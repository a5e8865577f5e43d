package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.text;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** {@code sandbox}, which is either true or a mapping of the parts that differ from that. */
public final class SandboxKeys {
    private static final KeySet<SandboxSpec> PART_KEYS = new KeySet<>("sandbox");
    private static final Key<Boolean> ALL = PART_KEYS.unprintedField(
            "all", BOOLEAN, "With false, only the parts that are set to true apply. Default: true.");
    private static final Map<SandboxSpec.Part, Key<Boolean>> PARTS =
            Mappings.of(Stream.of(SandboxSpec.Part.values()), part -> part, SandboxKeys::declare);
    private static final Key<List<Capability>> KEEP_CAPABILITIES = PART_KEYS
            .field("keep_capabilities", text(Capability::parse).set(), "Capabilities that the service keeps.")
            .prints(SandboxSpec::keptCapabilities);
    private static final Key<List<String>> WRITABLE = PART_KEYS
            .field("writable", text(SandboxKeys::parseWritable).set(), "Paths that the service may write to.")
            .prints(SandboxSpec::writable);

    private static final ValueType<SandboxSpec> SWITCH = new ValueType<>(
            SchemaNode.BOOLEAN,
            (field, _) -> field.as(Values::bool).filter(on -> on).map(_ -> withParts(SandboxKeys::isDefault)));

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service", Runtimes.PROCESS);
    public static final Key<SandboxSpec> SANDBOX = KEYS.key("sandbox", SWITCH.orMapping(PART_KEYS, SandboxKeys::read))
            .doc("Isolates the service from the host.")
            .restarts(SandboxKeys::storedForm)
            .prints(spec -> PART_KEYS.print(spec.sandbox()));

    private SandboxKeys() {}

    private static Key<Boolean> declare(SandboxSpec.Part part) {
        String description = switch (part) {
            case PRIVATE_MOUNT -> "The service has a private mount namespace.";
            case PRIVATE_PID -> "The service sees only its own processes.";
            case PRIVATE_IPC -> "The service has a private IPC namespace.";
            case PRIVATE_UTS -> "The service has a private host name.";
            case PRIVATE_NETWORK -> "The service has only a private loopback interface. Default: false.";
            case READ_ONLY -> "The host's files are read-only.";
            case NO_NEW_PRIVILEGES -> "Set-user-ID programs gain no privileges.";
            case DROP_CAPABILITIES -> "The service has no capabilities.";
        };
        return PART_KEYS.field(Values.name(part), BOOLEAN, description).prints(sandbox -> sandbox.has(part));
    }

    private static Optional<SandboxSpec> read(Section section) {
        boolean all = section.get(ALL).orElse(true);
        SandboxSpec chosen = withParts(part -> section.get(keyOf(part)).orElse(all && isDefault(part)));
        SandboxSpec sandbox = new SandboxSpec(
                chosen.parts(), sorted(section.list(KEEP_CAPABILITIES)), sorted(section.list(WRITABLE)));
        Key<Boolean> privateMount = keyOf(SandboxSpec.Part.PRIVATE_MOUNT);
        if (!sandbox.has(SandboxSpec.Part.PRIVATE_MOUNT)) {
            section.refuse(WRITABLE, "This requires private_mount.");
        } else if (!section.get(privateMount).orElse(true)) {
            section.refuse(privateMount, "private_pid and read_only need this. Turn those off too.");
        }
        if (!sandbox.has(SandboxSpec.Part.DROP_CAPABILITIES)) {
            section.refuse(KEEP_CAPABILITIES, "This requires drop_capabilities.");
        }
        return Optional.of(sandbox);
    }

    private static List<Object> storedForm(SandboxSpec sandbox) {
        return switch (sandbox) {
            case SandboxSpec(var parts, var kept, var writable) ->
                List.of(parts.stream().map(Values::name).sorted().toList(), kept, writable);
        };
    }

    private static Key<Boolean> keyOf(SandboxSpec.Part part) {
        return requireNonNull(PARTS.get(part));
    }

    private static boolean isDefault(SandboxSpec.Part part) {
        return part != SandboxSpec.Part.PRIVATE_NETWORK;
    }

    private static SandboxSpec withParts(Predicate<SandboxSpec.Part> chosen) {
        return SandboxSpec.of(
                Stream.of(SandboxSpec.Part.values()).filter(chosen).toArray(SandboxSpec.Part[]::new));
    }

    private static String parseWritable(String text, Section sandbox) {
        Path path = sandbox.sources().resolve(text);
        Values.rejectIf(
                path.getParent() == null || text.isBlank(),
                "Name a file or directory other than /. To make everything writable, set read_only: false.");
        return path.toString();
    }

    private static <T> List<T> sorted(List<T> values) {
        return values.stream().sorted(Comparator.comparing(Object::toString)).toList();
    }
}
