package dev.reeve.manifest.merging;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.keys.BuildKeys;
import dev.reeve.manifest.keys.MountKeys;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.function.Predicate;

/** Makes the relative paths of another directory's file absolute, so that they mean the same once it is merged. */
record PathRebaser(Path directory, boolean included) {
    YamlNode.Mapping document(YamlNode.Mapping top) {
        return top.map(section -> section.value().mapChildren(each -> switch (section.key()) {
            case "services" -> service(each);
            case "secrets", "configs" -> each.mapKey("file", this::path);
            case "volumes" -> each.mapKey("driver_opts", options -> options.mapKey("device", this::path));
            default -> each;
        }));
    }

    private YamlNode service(YamlNode node) {
        if (!(node instanceof YamlNode.Mapping keys)) {
            return node;
        }
        boolean isProcess = keys.get("image") == null && keys.get("build") == null;
        YamlNode.Mapping moved = keys.map(entry -> switch (entry.key()) {
            case "build" -> build(entry.value());
            case "env_file" -> entry.value().mapChildren(each -> path(each).mapKey("path", this::path));
            case "volumes" -> entry.value().mapChildren(this::volume);
            case "extends" -> entry.value().mapKey("file", this::path);
            case "working_dir" -> isProcess ? path(entry.value()) : entry.value();
            case "healthcheck" -> entry.value().mapKey("ca_file", this::path);
            case "install" -> entry.value().mapKey("key", this::path);
            case "gateway" -> entry.value().mapKey("install", install -> install.mapKey("key", this::path));
            case "sandbox" ->
                entry.value().mapKey("writable", paths -> path(paths).mapChildren(this::path));
            default -> entry.value();
        });
        // The processes of an included project start in its directory.
        return included && isProcess ? withDefaultDirectory(moved, "working_dir") : moved;
    }

    private YamlNode build(YamlNode node) {
        return withDefaultDirectory(node, "context")
                .mapKey("context", context -> pathIf(context, text -> !BuildKeys.isRemote(text)))
                .mapKey("additional_contexts", all -> all.mapChildren(context -> pathIf(context, BuildKeys::isPath)));
    }

    private YamlNode volume(YamlNode node) {
        if (node instanceof YamlNode.Scalar scalar) {
            String[] parts = scalar.text().split(":", 2);
            return parts.length == 2 && MountKeys.isPath(parts[0])
                    ? new YamlNode.Scalar(absolute(parts[0]) + ":" + parts[1], scalar.position())
                    : node;
        }
        boolean isBind = node instanceof YamlNode.Mapping keys
                && keys.get("type") instanceof YamlNode.Scalar type
                && Values.normalize(type.text()).equals("bind");
        return isBind ? node.mapKey("source", this::path) : node;
    }

    private YamlNode path(YamlNode node) {
        return pathIf(node, _ -> true);
    }

    private YamlNode pathIf(YamlNode node, Predicate<String> isPath) {
        return node instanceof YamlNode.Scalar scalar && isPath.test(scalar.text())
                ? new YamlNode.Scalar(absolute(scalar.text()), scalar.position())
                : node;
    }

    private String absolute(String path) {
        return path.startsWith("/") || path.startsWith("~") ? path : directory + "/" + path;
    }

    private YamlNode withDefaultDirectory(YamlNode node, String key) {
        if (!(node instanceof YamlNode.Mapping keys) || keys.get(key) != null) {
            return node;
        }
        return keys.with(key, new YamlNode.Scalar(directory.toString(), keys.position()));
    }
}
