package dev.reeve.host.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import dev.reeve.base.value.Sha256;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * The image for one platform: its configuration, and its layers from the bottom up. If an index lists it,
 * {@code listedAs} is its platform there, and {@code alternatives} are the platforms of the other images.
 */
record ImageManifest(
        Blob config, List<Blob> layers, @Nullable Platform listedAs, List<Platform> alternatives) {
    private static final int MAX_NESTING = 5;
    private static final int MAX_LAYERS = 1000;
    private static final int MAX_ALTERNATIVES = 64;
    private static final String IMAGE_ARTIFACT_TYPE = "|.*\\.(image\\.config|container\\.image)\\.v1\\+json";
    private static final String IMAGE_MEDIA_TYPE =
            "|application/vnd\\.(oci\\.image|docker\\.distribution)\\.(manifest|index)\\..*";

    /** Follows indexes down to the manifest for a platform. */
    static ImageManifest resolve(byte[] document, Platform platform, BlobSource source)
            throws IOException, InterruptedException {
        JsonNode node = parse(document);
        Platform listedAs = null;
        Set<Platform> alternatives = new LinkedHashSet<>();
        for (int depth = 0; node.has("manifests"); depth++) {
            if (depth == MAX_NESTING) {
                throw new IOException("its indexes are nested too deep");
            }
            List<JsonNode> entries = imageEntries(node);
            JsonNode chosen = choose(entries, platform);
            listedAs = hasPlatform(chosen) ? listedPlatform(chosen) : listedAs;
            entries.stream()
                    .filter(entry -> hasPlatform(entry) && !entry.path("digest").equals(chosen.path("digest")))
                    .map(ImageManifest::listedPlatform)
                    .filter(other -> other.architecture().matches("\\w{1,20}")
                            && other.variant().length() <= 20)
                    .limit(MAX_ALTERNATIVES)
                    .forEach(alternatives::add);
            node = parse(verified(Blob.of(chosen), source));
        }
        if (node.path("schemaVersion").asInt(0) != 2) {
            throw new IOException(
                    "its manifest is of a format older than Docker's version 2; push it again with a newer tool");
        }
        String kind = node.path("config").path("mediaType").asString("");
        if (!kind.matches(
                "|application/(vnd\\.(oci\\.image\\.config|docker\\.container\\.image)\\.v1\\+json|octet-stream)")) {
            throw new IOException("it is not an image, but " + Values.quote(kind));
        }
        List<Blob> layers = new ArrayList<>();
        for (JsonNode layer : node.path("layers")) {
            layers.add(Blob.of(layer));
        }
        Blob config = Blob.of(node.path("config"));
        if (layers.size() > MAX_LAYERS || config.size() > BlobSource.MAX_DOCUMENT_BYTES) {
            throw new IOException("it has more than " + MAX_LAYERS + " layers, or a configuration of over 16 MB");
        }
        return new ImageManifest(config, layers, listedAs, List.copyOf(alternatives));
    }

    static byte[] verified(Blob blob, BlobSource source) throws IOException, InterruptedException {
        byte[] bytes = source.manifest(blob);
        blob.verify(Sha256.of(bytes), bytes.length);
        return bytes;
    }

    static JsonNode parse(byte[] document) throws IOException {
        return Json.readTree(new String(document, UTF_8))
                .orElseThrow(() -> new IOException("one of its documents is not JSON"));
    }

    static Platform platformOf(JsonNode node) {
        String system = Values.normalize(node.path("os").asString(""));
        String prefix = system.isEmpty() || system.equals("linux") ? "" : system + ":";
        String architecture = node.path("architecture").asString("");
        return new Platform(prefix + architecture, node.path("variant").asString(""));
    }

    /** Prefers the index's platform, because many configurations omit the variant, and a few the architecture. */
    Platform platform(Platform configured, Platform fallback) {
        if (configured.architecture().isEmpty()) {
            return listedAs != null ? listedAs : fallback;
        }
        if (listedAs == null || listedAs.variant().isEmpty()) {
            return configured;
        }
        return listedAs.hasArchitectureOf(configured) ? listedAs : configured;
    }

    static Platform listedPlatform(JsonNode entry) {
        return platformOf(entry.path("platform"));
    }

    static boolean hasPlatform(JsonNode entry) {
        return !entry.path("platform").path("architecture").asString("").isEmpty();
    }

    /** Returns an index's entries, without the attestations, signatures and unknown types that it may also list. */
    static List<JsonNode> imageEntries(JsonNode index) {
        return index.path("manifests")
                .valueStream()
                .filter(entry ->
                        !entry.at("/platform/architecture").asString("").equals("unknown"))
                .filter(entry -> entry.path("artifactType").asString("").matches(IMAGE_ARTIFACT_TYPE))
                .filter(entry -> entry.path("mediaType").asString("").matches(IMAGE_MEDIA_TYPE))
                .toList();
    }

    /** Returns the first of the entries that match the platform best. */
    private static JsonNode choose(List<JsonNode> entries, Platform wanted) throws IOException {

        if (entries.isEmpty()) {
            throw new IOException("its index lists no image");
        }
        return entries.stream()
                .filter(entry -> hasPlatform(entry) && wanted.accepts(listedPlatform(entry)))
                .min(Comparator.comparingInt(entry -> wanted.rank(listedPlatform(entry))))
                .or(() -> entries.stream().filter(entry -> !hasPlatform(entry)).findFirst())
                .orElseThrow(() -> new IOException("it is not made for " + wanted + ", only for: "
                        + Values.listAbbreviated(entries.stream()
                                .map(entry -> describe(listedPlatform(entry)))
                                .distinct()
                                .toList())));
    }

    static String describe(Platform platform) {
        return platform.toString().replaceFirst("^linux/(\\w*):", "$1/").replaceAll("\\p{Cc}", "?");
    }

    Stream<Blob> blobs() {
        return Stream.concat(Stream.of(config), layers.stream()).distinct();
    }
}
