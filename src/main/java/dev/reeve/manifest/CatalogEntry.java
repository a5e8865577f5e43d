package dev.reeve.manifest;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.ConfigFile;
import dev.reeve.manifest.spec.Port;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Position;
import dev.reeve.manifest.text.Problems;
import java.math.BigInteger;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One ready definition. It fills in its settings, and lays the user's own keys over the result. */
final class CatalogEntry {
    private static final String EXTRA = "extra";
    private static final List<String> LOG_FORMATS = List.of("json", "logfmt", "text");

    /** A service's keys with the entry's below them. */
    record Expansion(Node.Mapping service, CatalogUse use) {}

    private final String name;
    private final Problems problems;
    private final Node.Mapping entry;
    private final String description;
    private final Optional<String> logFormat;
    private final Fields settings;
    private final Fields variants;

    CatalogEntry(String name, Node.Mapping entry, Problems problems) {
        this.name = name;
        this.problems = problems;
        this.entry = entry;
        Fields top = new Fields(name, entry, problems);
        description = top.get("description", String::strip).orElse("");
        logFormat = top.get("log_format", text -> Values.keyword(text, LOG_FORMATS));
        settings = top.fields("settings");
        variants = top.fields("when");
        top.fields("service");
        top.fields("file");
        if (top.rejectUnknown() && top.field("service").isEmpty()) {
            top.error("'service' is missing.");
        }
    }

    Catalog.Listing describe(@Nullable String file) {
        // A setting that is required, and so missing here, is no mistake of the entry's.
        Fields nobody = new Fields(name, Node.Mapping.empty(entry.position()), new Problems());
        Fields service = new Fields(name, expand(nobody).service(), problems);
        return new Catalog.Listing(
                name,
                description,
                file,
                service.items("ports").stream()
                        .filter(item -> item.node() instanceof Node.Scalar)
                        .flatMap(item -> item.as(Port::parse).stream())
                        .map(port -> port.onHost() + "/" + Values.name(port.protocol()))
                        .toList(),
                service.get("mem_limit", String::strip).orElse(null),
                logFormat.orElse(null),
                ConfigText.plain(settings.mapping()));
    }

    Expansion expand(Fields user) {
        Node.Mapping own = user.mapping();
        Fields config = user.fields("config");
        Map<String, Node> values = values(config, own.get("bind_ip"), own.position());
        Node extra = config.field(EXTRA).map(Field::node).orElse(null);
        config.rejectUnknown();

        Fields chosen = new Fields(name, withVariants(values), problems);
        Placeholders placeholders = new Placeholders(values, config, problems);
        Node.Mapping service = placeholders.fillService(
                new Merge(problems).normalizeService(chosen.fields("service").mapping()));
        Optional<ConfigFile> file = chosen.field("file")
                .map(field -> new Field(field.path(), placeholders.fill(field.node()), problems))
                .flatMap(field -> ConfigText.render(field.fields(), extra));
        if (chosen.field("file").isEmpty()) {
            config.refuse(EXTRA, "This entry has no configuration file.");
        }
        return new Expansion(
                Merge.replacingLists(withoutOverruled(service, own), own),
                new CatalogUse(name, ConfigText.plain(config.mapping()), file.orElse(null)));
    }

    /** Some keys have two spellings, or exclude each other, and the user's must win in any. */
    private static Node.Mapping withoutOverruled(Node.Mapping service, Node.Mapping own) {
        Map<String, Node.Entry> kept = new LinkedHashMap<>(service.entries());
        Map.of("memory", "mem_limit", "cpus", "cpus", "pids", "pids_limit").forEach((nested, key) -> {
            if (own.at("deploy", "resources", "limits", nested) != null) {
                kept.remove(key);
            }
        });
        if (own.at("install", "url") != null) {
            kept.remove("install");
        } else if (service.get("install") instanceof Node.Mapping install
                && (own.at("install", "sha256") != null || own.at("install", "checksums") != null)) {
            kept.computeIfPresent("install", (_, old) -> old.with(install.without("sha256", "checksums")));
        }
        return new Node.Mapping(kept, service.position());
    }

    private Map<String, Node> values(Fields config, @Nullable Node bindIp, Position position) {
        Map<String, Node> values = new TreeMap<>();
        for (Node.Entry setting : settings.entries()) {
            values.put(
                    setting.key(),
                    config.field(setting.key())
                            .map(given -> like(setting.value(), given))
                            .orElse(setting.value()));
        }
        String address =
                bindIp instanceof Node.Scalar given ? given.text().strip().replaceAll("[\\[\\]]", "") : "127.0.0.1";
        Position at = bindIp == null ? position : bindIp.position();
        values.put("bind_ip", requireNonNullElse(bindIp, new Node.Empty(at)));
        values.put("address", new Node.Scalar(address, at));
        values.put("host", new Node.Scalar(address.contains(":") ? "[" + address + "]" : address, at));
        return values;
    }

    /** A setting has the type of its default, and is text if it has none. */
    private static Node like(Node usual, Field given) {
        Position at = given.node().position();
        if (usual instanceof Node.Sequence) {
            return new Node.Sequence(given.oneOrMore().stream().map(Field::node).toList(), at);
        }
        if (usual instanceof Node.Mapping) {
            return given.fields().mapping();
        }
        return given.<Node>as(text -> switch (ConfigText.plain(usual)) {
                    case Boolean _ -> new Node.Scalar(Boolean.toString(Values.bool(text)), true, at);
                    case BigInteger _ ->
                        new Node.Scalar(Integer.toString(Values.integer(text, 0, Integer.MAX_VALUE)), true, at);
                    case null, default -> new Node.Scalar(text, at);
                })
                .orElse(new Node.Broken(at));
    }

    private Node.Mapping withVariants(Map<String, Node> values) {
        Node.Mapping chosen = entry;
        for (Node.Entry variant : variants.entries()) {
            Node value = values.get(variant.key());
            Fields overlay = variants.valueOf(variant).fields();
            overlay.field("service");
            overlay.field("file");
            overlay.rejectUnknown();
            if (value == null) {
                variants.keyOf(variant).error("There is no setting " + Values.quote(variant.key()) + ".");
            } else if (!(value instanceof Node.Empty) && !Objects.equals(ConfigText.plain(value), false)) {
                chosen = Merge.replacingLists(chosen, overlay.mapping());
            }
        }
        return chosen;
    }
}
