package dev.reeve.manifest.catalog;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.CatalogUse;
import dev.reeve.manifest.merging.ManifestMerger;
import dev.reeve.manifest.spec.ConfigFile;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.math.BigInteger;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A service definition in the catalogue. It fills in its settings, and merges the user's keys over the result. */
public final class CatalogEntry {
    private static final String EXTRA = "extra";
    private static final List<String> LOG_FORMATS = List.of("json", "logfmt", "text");

    /** A service's keys, merged over the entry's. */
    public record Expansion(YamlNode.Mapping service, CatalogUse use) {}

    private final String name;
    private final Problems problems;
    private final YamlNode.Mapping entry;
    private final String description;
    private final Optional<String> logFormat;
    private final YamlFields settings;
    private final YamlFields variants;

    CatalogEntry(String name, YamlNode.Mapping entry, Problems problems) {
        this.name = name;
        this.problems = problems;
        this.entry = entry;
        YamlFields top = new YamlFields(name, entry, problems);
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
        // A required setting is missing here, which is not an error in the entry.
        YamlFields noSettings = new YamlFields(name, YamlNode.Mapping.empty(entry.position()), new Problems());
        YamlFields service = new YamlFields(name, expand(noSettings).service(), problems);
        List<String> ports = service.items("ports").stream()
                .filter(item -> item.node() instanceof YamlNode.Scalar)
                .flatMap(item -> item.as(Port::parse).stream())
                .map(port -> port.onHost() + "/" + Values.name(port.protocol()))
                .toList();
        String memory = service.get("mem_limit", String::strip).orElse(null);
        Map<String, @Nullable Object> defaults = CatalogConfigWriter.plain(settings.mapping());
        return new Catalog.Listing(name, description, file, ports, memory, logFormat.orElse(null), defaults);
    }

    public Expansion expand(YamlFields user) {
        YamlNode.Mapping own = user.mapping();
        YamlFields config = user.fields("config");
        Map<String, YamlNode> values = values(config, own.get("bind_ip"), own.position());
        YamlNode extra = config.field(EXTRA).map(YamlField::node).orElse(null);
        config.rejectUnknown();

        YamlFields chosen = new YamlFields(name, withVariants(values), problems);
        CatalogPlaceholders placeholders = new CatalogPlaceholders(values, config, problems);
        YamlNode.Mapping service = placeholders.fillService(new ManifestMerger(problems)
                .normalizeService(chosen.fields("service").mapping()));
        Optional<ConfigFile> file = chosen.field("file")
                .map(field -> new YamlField(field.path(), placeholders.fill(field.node()), problems))
                .flatMap(field -> CatalogConfigWriter.render(field.fields(), extra));
        if (chosen.field("file").isEmpty()) {
            config.refuse(EXTRA, "This entry has no configuration file.");
        }
        return new Expansion(
                ManifestMerger.replacingLists(withoutOverridden(service, own), own),
                new CatalogUse(name, CatalogConfigWriter.plain(config.mapping()), file.orElse(null)));
    }

    /** Some keys have two spellings, or exclude each other, and the user's key must win in either spelling. */
    private static YamlNode.Mapping withoutOverridden(YamlNode.Mapping service, YamlNode.Mapping own) {
        Map<String, YamlNode.Entry> kept = new LinkedHashMap<>(service.entries());
        Map.of("memory", "mem_limit", "cpus", "cpus", "pids", "pids_limit").forEach((nested, key) -> {
            if (own.at("deploy", "resources", "limits", nested) != null) {
                kept.remove(key);
            }
        });
        if (own.at("install", "url") != null) {
            kept.remove("install");
        } else if (service.get("install") instanceof YamlNode.Mapping install
                && (own.at("install", "sha256") != null || own.at("install", "checksums") != null)) {
            kept.computeIfPresent("install", (_, old) -> old.with(install.without("sha256", "checksums")));
        }
        return new YamlNode.Mapping(kept, service.position());
    }

    private Map<String, YamlNode> values(YamlFields config, @Nullable YamlNode bindIp, SourcePosition position) {
        Map<String, YamlNode> values = new TreeMap<>();
        for (YamlFields.Entry setting : settings.entries()) {
            YamlNode preset = setting.value().node();
            Optional<YamlField> given = config.field(setting.name());
            values.put(setting.name(), given.isPresent() ? withTypeOf(preset, given.get()) : preset);
        }
        String address =
                bindIp instanceof YamlNode.Scalar given ? given.text().strip().replaceAll("[\\[\\]]", "") : "127.0.0.1";
        SourcePosition at = bindIp == null ? position : bindIp.position();
        values.put("bind_ip", requireNonNullElse(bindIp, new YamlNode.Empty(at)));
        values.put("address", new YamlNode.Scalar(address, at));
        values.put("host", new YamlNode.Scalar(Port.bracketed(address), at));
        return values;
    }

    /** A setting has the type of its default, and is text if it has none. */
    private static YamlNode withTypeOf(YamlNode defaultValue, YamlField given) {
        SourcePosition at = given.node().position();
        if (defaultValue instanceof YamlNode.Sequence) {
            return new YamlNode.Sequence(
                    given.oneOrMore().stream().map(YamlField::node).toList(), at);
        }
        if (defaultValue instanceof YamlNode.Mapping) {
            return given.fields().mapping();
        }
        return given.<YamlNode>as(text -> switch (CatalogConfigWriter.plain(defaultValue)) {
                    case Boolean _ -> new YamlNode.Scalar(Boolean.toString(Values.bool(text)), true, at);
                    case BigInteger _ ->
                        new YamlNode.Scalar(Integer.toString(Values.integer(text, 0, Integer.MAX_VALUE)), true, at);
                    case null, default -> new YamlNode.Scalar(text, at);
                })
                .orElse(new YamlNode.Broken(at));
    }

    private YamlNode.Mapping withVariants(Map<String, YamlNode> values) {
        YamlNode.Mapping chosen = entry;
        for (YamlFields.Entry variant : variants.entries()) {
            YamlNode value = values.get(variant.name());
            YamlFields overlay = variant.value().fields();
            overlay.field("service");
            overlay.field("file");
            overlay.rejectUnknown();
            if (value == null) {
                variant.key().error("There is no setting " + Values.quote(variant.name()) + ".");
            } else if (!(value instanceof YamlNode.Empty) && !Objects.equals(CatalogConfigWriter.plain(value), false)) {
                chosen = ManifestMerger.replacingLists(chosen, overlay.mapping());
            }
        }
        return chosen;
    }
}
