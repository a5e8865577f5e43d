package dev.reeve.manifest.merging;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.keys.BuildKeys;
import dev.reeve.manifest.keys.MountKeys;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.function.UnaryOperator;

/**
 * Makes the relative paths of another directory's file absolute, so that they mean the same once it is merged.
 *
 * @param whole whether the file is an included project, whose processes then start in its directory
 */
record PathRebaser(Path directory, boolean whole) {
    YamlNode.Mapping document(YamlNode.Mapping top) {
        return top.map(section -> switch (section.key()) {
            case "services" -> inEach(section.value(), this::service);
            case "secrets", "configs" -> inEach(section.value(), each -> under(each, "file", this::path));
            case "volumes" -> inEach(section.value(), each -> under(each, "driver_opts", this::device));
            default -> section.value();
        });
    }

    private YamlNode service(YamlNode node) {
        if (!(node instanceof YamlNode.Mapping keys)) {
            return node;
        }
        boolean isProcess = keys.get("image") == null && keys.get("build") == null;
        YamlNode.Mapping moved = keys.map(entry -> switch (entry.key()) {
            case "build" -> build(entry.value());
            case "env_file" -> inEach(entry.value(), each -> under(path(each), "path", this::path));
            case "volumes" -> inEach(entry.value(), this::volume);
            case "extends" -> under(entry.value(), "file", this::path);
            case "working_dir" -> isProcess ? path(entry.value()) : entry.value();
            case "healthcheck" -> under(entry.value(), "ca_file", this::path);
            case "install" -> under(entry.value(), "key", this::path);
            case "gateway" -> under(entry.value(), "install", install -> under(install, "key", this::path));
            case "sandbox" -> under(entry.value(), "writable", paths -> inEach(path(paths), this::path));
            default -> entry.value();
        });
        return whole && isProcess ? withDefaultDirectory(moved, "working_dir") : moved;
    }

    private YamlNode build(YamlNode node) {
        return under(
                under(withDefaultDirectory(node, "context"), "context", this::context),
                "additional_contexts",
                contexts -> inEach(
                        contexts,
                        each -> each instanceof YamlNode.Scalar text && BuildKeys.isPath(text.text())
                                ? path(each)
                                : each));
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
        return isBind ? under(node, "source", this::path) : node;
    }

    private YamlNode device(YamlNode options) {
        return under(options, "device", this::path);
    }

    private YamlNode context(YamlNode node) {
        return node instanceof YamlNode.Scalar scalar && BuildKeys.isRemote(scalar.text()) ? node : path(node);
    }

    private YamlNode path(YamlNode node) {
        return node instanceof YamlNode.Scalar scalar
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

    private static YamlNode under(YamlNode node, String key, UnaryOperator<YamlNode> change) {
        return node instanceof YamlNode.Mapping keys
                ? keys.map(entry -> entry.key().equals(key) ? change.apply(entry.value()) : entry.value())
                : node;
    }

    private static YamlNode inEach(YamlNode node, UnaryOperator<YamlNode> change) {
        if (node instanceof YamlNode.Sequence list) {
            return new YamlNode.Sequence(list.items().stream().map(change).toList(), list.position());
        }
        return node instanceof YamlNode.Mapping keys ? keys.map(entry -> change.apply(entry.value())) : node;
    }
}
