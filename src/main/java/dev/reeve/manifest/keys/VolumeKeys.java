package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.named;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.text.YamlFields;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The keys of a top-level volume. */
public final class VolumeKeys {
    private static final ResourceKeys COMMON = new ResourceKeys(
            "volume",
            "The volume's name on the machine.",
            "The volume exists already, and does not belong to the project.");

    static final KeySet<Mount.Volume> KEYS = new KeySet<Mount.Volume>("volume")
            .including(COMMON.keys, Mount.Volume::source)
            .accepting("driver", keyword("local"), "Only 'local' is supported.");
    private static final Key<YamlFields> DRIVER_OPTS = KEYS.field(
                    "driver_opts",
                    named(SchemaNode.TEXT.byName()),
                    "A 'size' for a microVM, or 'o: bind' with a 'device'.")
            .prints(volume ->
                    volume.size() == null ? null : Map.of("size", volume.size().toString()));

    private VolumeKeys() {}

    /** Mounts the volume that is defined as {@code key}. Throws {@link InvalidValueException}. */
    static Mount mount(Section user, String key, String target, boolean readOnly, boolean copy) {
        Section volume = definition(user, key);
        Mount.Named name = COMMON.name(key, volume);
        Map<String, String> options = volume.value(DRIVER_OPTS).texts();
        volume.finish();
        if (Set.of("size").containsAll(options.keySet())) {
            ByteSize size = volume.value(DRIVER_OPTS)
                    .get("size", Mount.Volume::parseDiskSize)
                    .orElse(null);
            return new Mount.Volume(name, target, readOnly, copy, size);
        }
        String flags = options.getOrDefault("o", "");
        if (flags.matches("(.*,)?r?bind(,.*)?") && options.containsKey("device")) {
            return bind(user, options.get("device"), target, readOnly || flags.matches("(.*,)?ro(,.*)?"), false);
        }
        throw new InvalidValueException("The driver_opts of " + Values.quote(key)
                + " can only be a size, or 'o: bind' with a device. Mount that file system on the host, and bind it.");
    }

    static Mount bind(Section user, String source, String target, boolean readOnly, boolean create) {
        // A directory in a socket's place would keep its daemon from ever starting.
        return new Mount.Bind(
                user.sources().resolve(source).toString(), target, readOnly, create && !source.endsWith(".sock"));
    }

    /** The names that all defined volumes have on the machine, whether or not a service uses them. */
    public static Set<String> names(Section top) {
        Set<String> names = new TreeSet<>();
        for (YamlFields.Entry entry : top.value(TopLevelKeys.VOLUMES).entries()) {
            entry.key()
                    .attempt(() -> COMMON.name(entry.name(), definition(top, entry.name())))
                    .ifPresent(volume -> names.add(volume.name()));
        }
        return names;
    }

    static Map<String, Object> printAll(Project project) {
        Stream<Mount.Volume> named =
                project.services().stream().flatMap(FleetSpecs::volumeMounts).filter(volume -> volume.source() != null);
        return Mappings.of(named, volume -> requireNonNull(volume.source()).key(), KEYS::print);
    }

    private static Section definition(Section user, String key) {
        return user.nested(COMMON.find(user, TopLevelKeys.VOLUMES, key), KEYS);
    }
}
