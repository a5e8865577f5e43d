package dev.reeve.manifest.settings;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.YamlDocument;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlFields;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A tree of machines, or a subtree. Its top nodes connect to {@code server}, which is detected if it is loopback. */
public record Site(ServerAddress server, List<Machine> nodes) {
    private static final ServerAddress UNKNOWN_SERVER = new ServerAddress("localhost", ServerAddress.DEFAULT_PORT);

    public enum Mode {
        PUSH,
        PULL
    }

    /**
     * A node.
     *
     * @param address the destination for ssh
     * @param spec null for a node that is only a parent
     * @param create a shell command that creates the machine. It and {@code destroy} are null for an existing machine
     * @param below its children, and the server that it runs for them
     */
    public record Machine(
            String name,
            String address,
            @Nullable String spec,
            Mode mode,
            @Nullable String create,
            @Nullable String destroy,
            Site below) {}

    private record Defaults(
            @Nullable String spec,
            Mode mode,
            @Nullable String create,
            @Nullable String destroy) {
        Defaults overriddenBy(YamlFields own) {
            return new Defaults(
                    own.get("spec", ServerNames::spec).orElse(spec),
                    own.get("mode", text -> Values.keyword(text, Mode.class)).orElse(mode),
                    own.get("create", text -> text).orElse(create),
                    own.get("destroy", text -> text).orElse(destroy));
        }
    }

    /** Throws {@link InvalidManifestException}. */
    public static Site read(Path file, ManifestHost host) throws IOException {
        return YamlDocument.read(file.toString(), host.read(file, SourceFile.MAX_BYTES + 1), Site::of)
                .orElseThrow(() -> new InvalidValueException(file + " is empty. List the machines under 'nodes:'."));
    }

    /** The distinct specs of all nodes in the tree. */
    public List<String> specs() {
        return nodes.stream()
                .flatMap(node -> Stream.concat(Stream.ofNullable(node.spec()), node.below().specs().stream()))
                .distinct()
                .toList();
    }

    private static Site of(YamlFields top) {
        YamlFields defaults = top.fields("defaults");
        Site site = below(top, new Defaults(null, Mode.PULL, null, null).overriddenBy(defaults), new HashSet<>());
        defaults.rejectUnknown();
        if (top.rejectUnknown() && top.fields("nodes").entries().isEmpty()) {
            top.error("There are no machines. List them under 'nodes:'.");
        }
        return site;
    }

    private static Site below(YamlFields parent, Defaults defaults, Set<String> names) {
        List<Machine> nodes = new ArrayList<>();
        for (YamlFields.Entry entry : parent.fields("nodes").entries()) {
            YamlFields own = entry.value().fields();
            String name = entry.key().as(ServerNames::node).orElse("");
            if (!name.isEmpty() && !names.add(name)) {
                entry.key().error("Another node is called " + Values.quote(name) + " too.");
            }
            Defaults values = defaults.overriddenBy(own);
            String address = own.require("address", ServerNames::destination).orElse("");
            Site children = below(own, defaults, names);
            boolean hasSpec = own.field("spec").isPresent() || values.spec != null;
            if (own.rejectUnknown() && !hasSpec && children.nodes.isEmpty()) {
                own.error("Give it a spec, or child nodes.");
            }
            nodes.add(new Machine(name, address, values.spec, values.mode, values.create, values.destroy, children));
        }
        return new Site(parent.get("server", ServerAddress::parse).orElse(UNKNOWN_SERVER), nodes);
    }
}
