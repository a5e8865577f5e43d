package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.text.YamlNode;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Reads a container's {@code volumes} and {@code tmpfs}. */
record MountsReader(TopLevelResources volumes, ManifestSources sources) {
    private static final List<String> FLAGS = List.of(
            "ro", "rw", "z", "nocopy", "cached", "delegated", "consistent", "private", "rprivate", "slave", "rslave");
    static final Pattern TMPFS_OPTION = Pattern.compile(
            "r[ow]|(no)?(exec|suid|atime)|nodev|relatime|size=\\d+[kKmMgG%]?|mode=[0-7]{3,5}|(uid|gid|nr_inodes)=\\d+");

    /** As in Compose, a later one takes the place of an earlier one with its target. */
    List<Mount> read(YamlFields service, DeclaredKeys declaration) {
        Map<String, Mount> byTarget = new TreeMap<>();
        for (YamlField item : service.items("volumes")) {
            Optional<Mount> mount = item.node() instanceof YamlNode.Mapping ? longForm(item) : item.as(this::shortForm);
            mount.ifPresent(found -> byTarget.put(found.target(), found));
            if (mount.orElse(null) instanceof Mount.Bind bind && bind.source().endsWith("/docker.sock")) {
                item.warn("Reeve does not serve Docker's API, so the service can see none of its containers there.");
            }
        }
        service.each("tmpfs", text -> tmpfs(text.split(":", 2)[0], text.contains(":") ? text.split(":", 2)[1] : ""))
                .forEach(mount -> byTarget.put(mount.target(), mount));
        byTarget.forEach((target, mount) -> declaration.put("volumes." + target, canonical(mount)));
        return List.copyOf(byTarget.values());
    }

    static boolean isPath(String source) {
        return source.matches("(?s)[./~].*");
    }

    private static List<Object> canonical(Mount mount) {
        return switch (mount) {
            case Mount.Volume volume
            when volume.size() != null ->
                List.of("disk", requireNonNull(volume.source()).name(), volume.readOnly(), volume.size());
            case Mount.Volume volume ->
                List.of("volume", volume.source() == null ? "" : volume.source().name(), volume.readOnly());
            case Mount.Bind bind -> List.of("bind", bind.source(), bind.readOnly());
            case Mount.Tmpfs tmpfs -> List.of("tmpfs", tmpfs.options());
        };
    }

    private Mount shortForm(String text) {
        String[] parts = text.split(":", -1);
        if (parts.length == 1) {
            return new Mount.Volume(null, Mount.path(text), false, true);
        }
        if (parts.length > 3 || parts[0].isEmpty()) {
            throw new InvalidValueException(Values.quote(text) + " is not [SOURCE:]TARGET[:ro].");
        }
        List<String> flags = parts.length == 2
                ? List.of()
                : Arrays.stream(parts[2].split(",", -1)).map(MountsReader::flag).toList();
        String target = Mount.path(parts[1]);
        return isPath(parts[0])
                ? bind(parts[0], target, flags.contains("ro"), true)
                : named(parts[0], target, flags.contains("ro"), !flags.contains("nocopy"));
    }

    private static String flag(String text) {
        if (Values.fold(text).matches("r?shared")) {
            throw new InvalidValueException(
                    "A container's mounts never reach the host. Use rslave, or leave this out.");
        }
        return Values.keyword(text, FLAGS);
    }

    private Optional<Mount> longForm(YamlField item) {
        YamlFields fields = item.fields();
        Optional<String> type =
                fields.require("type", text -> Values.keyword(text, List.of("volume", "bind", "tmpfs")));
        Optional<String> target = fields.require("target", Mount::path);
        Optional<String> source = fields.get("source", text -> text);
        boolean readOnly = fields.get("read_only", Values::bool).orElse(false);
        YamlFields bind = fields.fields("bind");
        YamlFields volume = fields.fields("volume");
        YamlFields tmpfs = fields.fields("tmpfs");
        boolean create = bind.get("create_host_path", Values::bool).orElse(false);
        boolean copy = !volume.get("nocopy", Values::bool).orElse(false);
        StringJoiner options = new StringJoiner(",");
        tmpfs.get("size", ByteSize::parse).ifPresent(size -> options.add("size=" + size.bytes()));
        tmpfs.get("mode", MountsReader::tmpfsMode).ifPresent(mode -> options.add("mode=" + mode));
        if (readOnly) {
            options.add("ro");
        }
        fields.get("consistency", MountsReader::flag);
        bind.get("propagation", MountsReader::flag);
        bind.get("selinux", MountsReader::flag);
        volume.refuse("subpath", "Reeve mounts only whole volumes.");
        List.of(bind, volume, tmpfs, fields).forEach(YamlFields::rejectUnknown);
        if (type.isEmpty() || target.isEmpty()) {
            return Optional.empty();
        }
        return item.attempt(() -> switch (type.get()) {
            case "tmpfs" -> tmpfs(target.get(), options.toString());
            case "bind" ->
                bind(
                        source.orElseThrow(() -> new InvalidValueException("A bind needs a source.")),
                        target.get(),
                        readOnly,
                        create);
            default ->
                source.map(key -> named(key, target.get(), readOnly, copy))
                        .orElseGet(() -> new Mount.Volume(null, target.get(), readOnly, copy));
        });
    }

    /** Compose reads a number without a leading zero as decimal, but nobody means 1777 so. */
    private static String tmpfsMode(String text) {
        return Values.fold(text).replaceFirst("^0o", "0").replaceFirst("^1023$", "1777");
    }

    private Mount bind(String source, String target, boolean readOnly, boolean create) {
        // A directory in a socket's place would keep its daemon from ever starting.
        return new Mount.Bind(
                sources.resolve(source).toString(), target, readOnly, create && !source.endsWith(".sock"));
    }

    private static Mount tmpfs(String target, String text) {
        List<String> options = text.isEmpty() ? List.of() : List.of(text.split(",", -1));
        for (String option : options) {
            if (!TMPFS_OPTION.matcher(option).matches()) {
                throw new InvalidValueException(
                        Values.quote(option) + " is not an option for a tmpfs, like size=64m, mode=1777 or exec.");
            }
        }
        return new Mount.Tmpfs(Mount.path(target), options);
    }

    private Mount named(String key, String target, boolean readOnly, boolean copy) {
        YamlFields fields = volumes.get(key);
        Mount.Named name = volumes.name(key, fields);
        fields.get("driver", text -> Values.keyword(text, List.of("local")));
        Map<String, String> options = fields.texts("driver_opts");
        fields.rejectUnknown();
        String flags = options.getOrDefault("o", "");
        if (Set.of("size").containsAll(options.keySet())) {
            return new Mount.Volume(
                    name,
                    target,
                    readOnly,
                    copy,
                    fields.fields("driver_opts")
                            .get("size", MicrovmSettings::diskSize)
                            .orElse(null));
        }
        if (flags.matches("(.*,)?r?bind(,.*)?") && options.containsKey("device")) {
            return bind(options.get("device"), target, readOnly || flags.matches("(.*,)?ro(,.*)?"), false);
        }
        throw new InvalidValueException("The driver_opts of " + Values.quote(key)
                + " can only be a size, or 'o: bind' with a device. Mount that file system on the host, and bind it.");
    }
}
