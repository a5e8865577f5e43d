package dev.reeve.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.download.Sha256;
import dev.reeve.json.Json;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** One platform's image: its configuration, and its layers from the bottom up. */
record ImageManifest(Blob config, List<Blob> layers) {
    private static final int MAX_NESTING = 5;
    private static final int MAX_LAYERS = 1000;

    /** Follows indexes down to the manifest for a platform. */
    static ImageManifest resolve(byte[] document, Platform platform, Origin origin)
            throws IOException, InterruptedException {
        JsonNode node = parse(document);
        for (int depth = 0; node.has("manifests"); depth++) {
            if (depth == MAX_NESTING) {
                throw new IOException("its indexes are nested too deep");
            }
            node = parse(
                    verified(Blob.of(choose(node.path("manifests").valueStream().toList(), platform)), origin));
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
        if (layers.size() > MAX_LAYERS || config.size() > Origin.MAX_DOCUMENT_BYTES) {
            throw new IOException("it has more than " + MAX_LAYERS + " layers, or a configuration of over 16 MB");
        }
        return new ImageManifest(config, layers);
    }

    static byte[] verified(Blob blob, Origin origin) throws IOException, InterruptedException {
        byte[] bytes = origin.manifest(blob);
        blob.verify(Sha256.of(bytes), bytes.length);
        return bytes;
    }

    static JsonNode parse(byte[] document) throws IOException {
        try {
            return Json.read(new String(document, UTF_8), JsonNode.class);
        } catch (JacksonException malformed) {
            throw new IOException("one of its documents is not JSON", malformed);
        }
    }

    static Platform platformOf(JsonNode node) {
        String system = node.path("os").asString("");
        return new Platform(
                (system.equals("linux") ? "" : system + ":")
                        + node.path("architecture").asString(""),
                node.path("variant").asString(""));
    }

    /** The first that fits, where one that needs a newer processor comes only after one that does not. */
    private static JsonNode choose(List<JsonNode> entries, Platform wanted) throws IOException {
        Function<JsonNode, Platform> offered = entry -> platformOf(entry.path("platform"));
        return entries.stream()
                .filter(entry -> entry.has("platform") && wanted.accepts(offered.apply(entry)))
                .min(Comparator.comparing(entry -> !offered.apply(entry).isBaseline()))
                .or(() ->
                        entries.stream().filter(entry -> !entry.has("platform")).findFirst())
                .orElseThrow(() -> new IOException("it is not made for " + wanted + ", only for: "
                        + Values.some(entries.stream()
                                .map(offered)
                                .filter(platform -> !platform.architecture().startsWith("unknown"))
                                .map(ImageManifest::describe)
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
