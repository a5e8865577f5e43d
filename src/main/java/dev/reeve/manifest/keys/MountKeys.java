package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.SIZE;
import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.scalar;
import static dev.reeve.manifest.schema.ValueType.section;
import static dev.reeve.manifest.schema.ValueType.text;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.text.YamlField;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A container's {@code volumes} and {@code tmpfs}. */
public final class MountKeys {
    public static final String TMPFS_OPTION =
            "r[ow]|(no)?(exec|suid|atime)|nodev|relatime|size=\\d+[kKmMgG%]?|mode=[0-7]{3,5}|(uid|gid|nr_inodes)=\\d+";
    private static final List<String> FLAGS = List.of(
            "ro", "rw", "z", "nocopy", "cached", "delegated", "consistent", "private", "rprivate", "slave", "rslave");
    private static final ValueType<String> FLAG = scalar(SchemaNode.keywords(FLAGS), MountKeys::parseFlag);

    private static final KeySet<Mount.Bind> BIND_KEYS = new KeySet<Mount.Bind>("bindOptions")
            .accepting("propagation", FLAG, "Has no effect: a container's mounts never reach the host.")
            .accepting(
                    "selinux",
                    FLAG.withSchema(FLAG.schema().or(SchemaNode.pattern("^Z$"))),
                    "Compose's z or Z. Has no effect.");
    private static final Key<Boolean> CREATE_HOST_PATH = BIND_KEYS
            .key("create_host_path", BOOLEAN)
            .doc("Creates the directory on the host if it is missing.")
            .neverRestarts()
            .prints(Mount.Bind::create);

    private static final KeySet<Mount.Volume> VOLUME_KEYS =
            new KeySet<Mount.Volume>("volumeOptions").refusing("subpath", "Reeve mounts only whole volumes.");
    private static final Key<Boolean> NOCOPY = VOLUME_KEYS
            .key("nocopy", BOOLEAN)
            .doc("Does not fill a new volume from the image.")
            .neverRestarts()
            .printsIfTrue(volume -> !volume.copy());

    private static final KeySet<Mount.Tmpfs> TMPFS_KEYS = new KeySet<>("tmpfsOptions");
    private static final Key<ByteSize> TMPFS_SIZE = TMPFS_KEYS.unprintedField("size", SIZE, "A limit on its size.");
    private static final Key<String> TMPFS_MODE =
            TMPFS_KEYS.unprintedField("mode", text(MountKeys::parseTmpfsMode), "Its mode in octal, such as 1777.");

    private static final KeySet<Mount> LONG_KEYS =
            new KeySet<Mount>("mount").accepting("consistency", FLAG, "Has no effect on Linux.");
    private static final Key<String> TYPE = LONG_KEYS
            .field("type", keyword("volume", "bind", "tmpfs"), "The kind of mount.")
            .prints(mount -> mount instanceof Mount.Bind ? "bind" : "volume");
    private static final Key<String> SOURCE = LONG_KEYS
            .field("source", TEXT, "The volume, or the path on the host.")
            .prints(MountKeys::printSource);
    private static final Key<String> TARGET = LONG_KEYS
            .field("target", text(Mount::path), "The path in the container.")
            .prints(Mount::target);
    private static final Key<Boolean> READ_ONLY = LONG_KEYS
            .field("read_only", BOOLEAN, "Makes the mount read-only.")
            .printsIfTrue(mount -> mount instanceof Mount.Bind bind
                    ? bind.readOnly()
                    : mount instanceof Mount.Volume volume && volume.readOnly());
    private static final Key<Section> BIND = LONG_KEYS
            .group("bind", BIND_KEYS, "Options for a bind mount.")
            .prints(mount -> mount instanceof Mount.Bind bind ? BIND_KEYS.print(bind) : null);
    private static final Key<Section> VOLUME = LONG_KEYS
            .group("volume", VOLUME_KEYS, "Options for a volume.")
            .prints(mount -> mount instanceof Mount.Volume volume ? VOLUME_KEYS.print(volume) : null);
    private static final Key<Section> TMPFS_OPTIONS =
            LONG_KEYS.unprintedField("tmpfs", section(TMPFS_KEYS), "Options for a tmpfs.");
    private static final ValueType<Mount> MOUNT = text(MountKeys::shortForm).orMapping(LONG_KEYS, MountKeys::longForm);

    static final KeySet<ContainerSpec> KEYS = new KeySet<>("service", Runtimes.IMAGE);
    public static final Key<List<Mount>> VOLUMES = KEYS.key(
                    "volumes", new ValueType<>(MOUNT.schema(), MountKeys::item).list())
            .doc("[SOURCE:]TARGET[:ro], where the source is a volume or a path on the host.")
            .resolvedBy(MountKeys::withTmpfs)
            .restarts(mounts -> Mappings.of(mounts.stream(), Mount::target, MountKeys::storedForm))
            .prints(container -> container.mounts().stream()
                    .filter(mount -> !(mount instanceof Mount.Tmpfs))
                    .map(LONG_KEYS::print)
                    .toList());
    private static final Key<List<Mount>> TMPFS = KEYS.key(
                    "tmpfs", text(MountKeys::parseTmpfs).set())
            .doc("Directories that are kept in memory.")
            .partOfAnotherKey()
            .prints(container ->
                    container.mounts().stream().flatMap(MountKeys::printTmpfs).toList());

    private MountKeys() {}

    /** Whether the source in a short form is a path, rather than a volume. */
    public static boolean isPath(String source) {
        return source.matches("(?s)[./~].*");
    }

    private static Optional<Mount> item(YamlField item, Section service) {
        Optional<Mount> mount = MOUNT.read(item, service);
        if (mount.orElse(null) instanceof Mount.Bind bind && bind.source().endsWith("/docker.sock")) {
            item.warn("Reeve does not serve Docker's API, so the service will not see Reeve's containers there.");
        }
        return mount;
    }

    private static Optional<List<Mount>> withTmpfs(Optional<List<Mount>> volumes, Section service) {
        List<Mount> all = Mappings.lastByTarget(
                Stream.concat(volumes.orElse(List.of()).stream(), service.list(TMPFS).stream()), Mount::target);
        if (!ImageKeys.isMicrovm(service)
                && all.stream().anyMatch(mount -> mount instanceof Mount.Volume volume && volume.size() != null)) {
            service.warn(VOLUMES, "A volume's size applies only in a microVM.");
        }
        return Optional.of(all);
    }

    private static List<Object> storedForm(Mount mount) {
        return switch (mount) {
            case Mount.Volume(var source, var _, var readOnly, var _, var size) ->
                size != null
                        ? List.of("disk", requireNonNull(source).name(), readOnly, size)
                        : List.of("volume", source == null ? "" : source.name(), readOnly);
            case Mount.Bind(var source, var _, var readOnly, var _) -> List.of("bind", source, readOnly);
            case Mount.Tmpfs(var _, var options) -> List.of("tmpfs", options);
        };
    }

    private static @Nullable String printSource(Mount mount) {
        return switch (mount) {
            case Mount.Bind bind -> bind.source();
            case Mount.Volume volume ->
                volume.source() == null ? null : volume.source().key();
            case Mount.Tmpfs _ -> null;
        };
    }

    private static Stream<String> printTmpfs(Mount mount) {
        return mount instanceof Mount.Tmpfs(String target, List<String> options)
                ? Stream.of(target + (options.isEmpty() ? "" : ":" + String.join(",", options)))
                : Stream.empty();
    }

    private static Mount shortForm(String text, Section service) {
        String[] parts = text.split(":", -1);
        if (parts.length == 1) {
            return new Mount.Volume(null, Mount.path(text), false, true);
        }
        Values.require(parts.length <= 3 && !parts[0].isEmpty(), text, "is not [SOURCE:]TARGET[:ro].");
        List<String> flags = parts.length == 2
                ? List.of()
                : Stream.of(parts[2].split(",", -1)).map(MountKeys::parseFlag).toList();
        String target = Mount.path(parts[1]);
        return isPath(parts[0])
                ? VolumeKeys.bind(service, parts[0], target, flags.contains("ro"), true)
                : VolumeKeys.mount(service, parts[0], target, flags.contains("ro"), !flags.contains("nocopy"));
    }

    private static Optional<Mount> longForm(Section mount) {
        Optional<String> type = mount.require(TYPE);
        Optional<String> target = mount.require(TARGET);
        Optional<String> source = mount.get(SOURCE);
        boolean readOnly = mount.isTrue(READ_ONLY);
        boolean create = mount.value(BIND).isTrue(CREATE_HOST_PATH);
        boolean copy = !mount.value(VOLUME).isTrue(NOCOPY);
        StringJoiner options = new StringJoiner(",");
        mount.value(TMPFS_OPTIONS).get(TMPFS_SIZE).ifPresent(size -> options.add("size=" + size.bytes()));
        mount.value(TMPFS_OPTIONS).get(TMPFS_MODE).ifPresent(mode -> options.add("mode=" + mode));
        if (readOnly) {
            options.add("ro");
        }
        List.of(BIND, VOLUME, TMPFS_OPTIONS).forEach(key -> mount.value(key).finish());
        if (type.isEmpty() || target.isEmpty()) {
            return Optional.empty();
        }
        return mount.attempt(() -> switch (type.get()) {
            case "tmpfs" -> tmpfs(target.get(), options.toString());
            case "bind" -> {
                String path = source.orElseThrow(() -> new InvalidValueException("A bind mount needs a source."));
                yield VolumeKeys.bind(mount, path, target.get(), readOnly, create);
            }
            default ->
                source.map(key -> VolumeKeys.mount(mount, key, target.get(), readOnly, copy))
                        .orElseGet(() -> new Mount.Volume(null, target.get(), readOnly, copy));
        });
    }

    private static String parseFlag(String text) {
        Values.rejectIf(
                Values.normalize(text).matches("r?shared"),
                "A container's mounts never reach the host. Use rslave, or leave this out.");
        return Values.keyword(text, FLAGS);
    }

    /** Compose reads a number without a leading zero as decimal, but 1777 is always meant as octal. */
    private static String parseTmpfsMode(String text) {
        return Values.normalize(text).replaceFirst("^0o", "0").replaceFirst("^1023$", "1777");
    }

    private static Mount parseTmpfs(String text) {
        String[] parts = text.split(":", 2);
        return tmpfs(parts[0], parts.length == 2 ? parts[1] : "");
    }

    private static Mount tmpfs(String target, String text) {
        List<String> options = text.isEmpty() ? List.of() : List.of(text.split(",", -1));
        for (String option : options) {
            Values.matching(option, TMPFS_OPTION, "is not an option for a tmpfs, like size=64m, mode=1777 or exec.");
        }
        return new Mount.Tmpfs(Mount.path(target), options);
    }
}
