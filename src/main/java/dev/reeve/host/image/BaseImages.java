package dev.reeve.host.image;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Offers locally stored images to one build, as named contexts. Each context is a directory of links to the stored
 * blobs. Buildah reads it only if it needs that image, and never pulls a replacement from a registry. The keys of
 * {@code serviceImages} are as in {@link BuildGraph#basesOf}.
 */
record BaseImages(ImageStore store, Map<String, StoredImage> serviceImages, Finder finder, Path scratch) {
    /**
     * The values of {@code --build-context} by name, with paths relative to the scratch directory, and a rewritten
     * Dockerfile, or null to build the user's file unchanged.
     */
    record BuildInputs(
            Map<String, String> contexts, @Nullable String dockerfile) {}

    /** Finds an image by name, and protects it from removal. */
    interface Finder {
        Optional<StoredImage> find(ImageReference reference, Platform platform)
                throws IOException, InterruptedException;
    }

    private static final String DOCKER = "application/vnd.docker.";

    /** Returns the image that an additional context refers to, if it refers to one. */
    static Optional<ImageReference> imageIn(String context) {
        return context.startsWith(ImageSource.Build.IMAGE)
                ? Optional.of(ImageReference.parse(context.substring(ImageSource.Build.IMAGE.length())))
                : Optional.empty();
    }

    /** Returns the additional context that overrides a use. As in BuildKit, any spelling of an image matches. */
    static Optional<String> contextFor(Dockerfile.Use use, ImageSource.Build build) {
        return Stream.concat(Stream.of(use.name()), use.reference().stream().flatMap(BaseImages::spellings))
                .filter(build.contexts()::containsKey)
                .findFirst();
    }

    private static Stream<String> spellings(ImageReference reference) {
        String version = (reference.digest() != null ? "@" : ":") + reference.version();
        String full = reference.registry() + "/" + reference.repository();
        String withoutLibrary = full.replaceFirst("^docker\\.io/library/", "docker.io/");
        return Stream.of(reference.toString(), full + version, withoutLibrary + version)
                .flatMap(name -> Stream.of(name, name.replaceFirst(":latest$", "")))
                .distinct();
    }

    BuildInputs prepare(ImageSource source, Optional<Dockerfile> dockerfile) throws IOException, InterruptedException {
        ImageSource.Build build = requireNonNull(source.build());
        Platform platform = LocalImages.platformOf(source);
        Map<String, String> contexts = new TreeMap<>();
        for (Map.Entry<String, String> context : build.contexts().entrySet()) {
            Optional<ImageReference> named = imageIn(context.getValue());
            Optional<StoredImage> image = named.isPresent()
                    ? find(named.get(), platform)
                    : Optional.ofNullable(serviceImages.get(context.getValue()));
            contexts.put(context.getKey(), image.isPresent() ? export(image.get()) : context.getValue());
        }
        if (dockerfile.isEmpty()) {
            addLocalImages(platform, contexts);
            return new BuildInputs(contexts, null);
        }
        List<Dockerfile.Use> ambiguous = new ArrayList<>();
        for (Dockerfile.Use use : dockerfile.get().uses()) {
            Optional<String> context = contextFor(use, build).map(contexts::get);
            String tag = "";
            if (context.isEmpty() && use.reference().isPresent()) {
                Optional<StoredImage> image = find(use.reference().get(), use.platform());
                context = image.isPresent() ? Optional.of(export(image.get())) : context;
                // A context with this name would also replace the stage with the same name.
                if (image.isPresent() && dockerfile.get().isAlsoAStage(use)) {
                    ambiguous.add(use);
                    tag = ":latest";
                }
            }
            // Buildah looks up FROM as written, and other uses with their variables expanded.
            if (context.isPresent() && !use.written().contains("=")) {
                contexts.put(use.written() + tag, context.get());
                contexts.put(use.name() + tag, context.get());
            }
        }
        return new BuildInputs(
                contexts, ambiguous.isEmpty() ? null : dockerfile.get().withTags(ambiguous));
    }

    /** Offers every local image, for a Dockerfile that Reeve cannot read. Skips names that could be a stage's. */
    private void addLocalImages(Platform platform, Map<String, String> contexts)
            throws IOException, InterruptedException {
        Set<String> names = new TreeSet<>();
        store.all()
                .forEach(image -> image.names().stream()
                        .filter(name -> name.digest() == null)
                        .forEach(name -> names.add(name.reference().toString())));
        for (String name : names) {
            ImageReference reference = ImageReference.parse(name);
            Optional<StoredImage> image = find(reference, platform);
            if (image.isPresent()) {
                String context = export(image.get());
                spellings(reference)
                        .filter(spelling -> spelling.matches(".*[:/].*"))
                        .forEach(spelling -> contexts.putIfAbsent(spelling, context));
            }
        }
    }

    private Optional<StoredImage> find(ImageReference reference, Platform platform)
            throws IOException, InterruptedException {
        Optional<StoredImage> built = Optional.ofNullable(serviceImages.get(reference.toString()));
        return built.isPresent() ? built : finder.find(reference, platform);
    }

    /** Exports in Docker's format, the only one from which a build inherits HEALTHCHECK, SHELL and ONBUILD. */
    private String export(StoredImage image) throws IOException {
        String relative = "reeve/" + Blob.shortId(image.id());
        Path directory = scratch.resolve(relative);
        if (Files.notExists(directory)) {
            Files.createDirectories(directory);
            for (String digest : image.files().keySet()) {
                Files.createSymbolicLink(directory.resolve(Blob.hex(digest)), store.blob(digest));
            }
            Files.writeString(directory.resolve("version"), "Directory Transport Version: 1.1\n");
            ObjectNode manifest = JsonNodeFactory.instance.objectNode();
            manifest.put("schemaVersion", 2).put("mediaType", DOCKER + "distribution.manifest.v2+json");
            describe(manifest.putObject("config"), image, image.id(), "container.image.v1+json");
            ArrayNode layers = manifest.putArray("layers");
            // Buildah detects a layer's compression from its contents.
            image.layers().forEach(layer -> describe(layers.addObject(), image, layer, "image.rootfs.diff.tar.gzip"));
            Files.writeString(directory.resolve("manifest.json"), Json.write(manifest));
        }
        return ImageSource.Build.IMAGE + "dir:" + relative;
    }

    private static void describe(ObjectNode descriptor, StoredImage image, String digest, String type) {
        descriptor.put("mediaType", DOCKER + type).put("digest", digest);
        descriptor.put("size", requireNonNull(image.files().get(digest)));
    }
}
