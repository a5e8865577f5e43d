package dev.reeve.manifest.settings;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.text.YamlFields;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The images part of {@code agent.yaml}. Unused images are removed when the store exceeds {@code maxSize}. */
public record ImageSettings(ByteSize maxSize, Map<String, Registry> registries) {
    /** Mirrors go first, in order. {@code insecure} allows plain HTTP. {@code caFile} adds to the system's CAs. */
    public record Registry(
            List<String> mirrors,
            boolean insecure,
            @Nullable Path caFile) {}

    /** Takes {@code HOST[:PORT]}. */
    public Registry of(String host) {
        return registries.getOrDefault(host, new Registry(List.of(), false, null));
    }

    static ImageSettings read(YamlFields images) {
        Map<String, Registry> registries = new TreeMap<>();
        for (YamlFields.Entry entry : images.fields("registries").entries()) {
            YamlFields fields = entry.value().fields();
            Registry registry = new Registry(
                    fields.each(
                            "mirrors",
                            text -> ImageReference.registry(text.strip().replaceAll("^https?://|/$", ""))),
                    fields.get("insecure", Values::bool).orElse(false),
                    fields.get("ca_file", AgentSettings::path).orElse(null));
            fields.rejectUnknown();
            entry.key().as(ImageReference::registry).ifPresent(host -> registries.put(host, registry));
        }
        ByteSize maxSize = images.get("max_size", ByteSize::parse, "20g");
        images.rejectUnknown();
        return new ImageSettings(maxSize, registries);
    }
}
