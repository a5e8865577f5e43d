package dev.reeve.manifest;

import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import java.nio.file.Path;
import java.util.function.UnaryOperator;

/**
 * Makes the relative paths of another folder's file absolute, so that they mean the same once it is merged.
 *
 * @param whole whether the file is a project of its own, whose processes then start in its folder
 */
record Rebase(Path folder, boolean whole) {
    Node.Mapping document(Node.Mapping top) {
        return top.map(section -> switch (section.key()) {
            case "services" -> inEach(section.value(), this::service);
            case "secrets", "configs" -> inEach(section.value(), each -> under(each, "file", this::path));
            case "volumes" -> inEach(section.value(), each -> under(each, "driver_opts", this::device));
            default -> section.value();
        });
    }

    private Node service(Node node) {
        if (!(node instanceof Node.Mapping keys)) {
            return node;
        }
        boolean isProcess = keys.get("image") == null && keys.get("build") == null;
        Node.Mapping moved = keys.map(entry -> switch (entry.key()) {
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
        return whole && isProcess ? orHere(moved, "working_dir") : moved;
    }

    private Node build(Node node) {
        return under(
                under(orHere(node, "context"), "context", this::context),
                "additional_contexts",
                contexts -> inEach(
                        contexts,
                        each -> each instanceof Node.Scalar text && BuildContexts.isPath(text.text())
                                ? path(each)
                                : each));
    }

    private Node volume(Node node) {
        if (node instanceof Node.Scalar scalar) {
            String[] parts = scalar.text().split(":", 2);
            return parts.length == 2 && MountsReader.isPath(parts[0])
                    ? new Node.Scalar(absolute(parts[0]) + ":" + parts[1], scalar.position())
                    : node;
        }
        boolean isBind = node instanceof Node.Mapping keys
                && keys.get("type") instanceof Node.Scalar type
                && Values.fold(type.text()).equals("bind");
        return isBind ? under(node, "source", this::path) : node;
    }

    private Node device(Node options) {
        return under(options, "device", this::path);
    }

    private Node context(Node node) {
        return node instanceof Node.Scalar scalar && ImageReader.isRemote(scalar.text()) ? node : path(node);
    }

    private Node path(Node node) {
        return node instanceof Node.Scalar scalar ? new Node.Scalar(absolute(scalar.text()), scalar.position()) : node;
    }

    private String absolute(String path) {
        return path.startsWith("/") || path.startsWith("~") ? path : folder + "/" + path;
    }

    private Node orHere(Node node, String key) {
        if (!(node instanceof Node.Mapping keys) || keys.get(key) != null) {
            return node;
        }
        return keys.with(key, new Node.Scalar(folder.toString(), keys.position()));
    }

    private static Node under(Node node, String key, UnaryOperator<Node> change) {
        return node instanceof Node.Mapping keys
                ? keys.map(entry -> entry.key().equals(key) ? change.apply(entry.value()) : entry.value())
                : node;
    }

    private static Node inEach(Node node, UnaryOperator<Node> change) {
        if (node instanceof Node.Sequence list) {
            return new Node.Sequence(list.items().stream().map(change).toList(), list.position());
        }
        return node instanceof Node.Mapping keys ? keys.map(entry -> change.apply(entry.value())) : node;
    }
}
