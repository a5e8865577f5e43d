package dev.reeve.host.image;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ImageReference;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Imports the images of an OCI layout or a docker-archive, and names them. */
record ArchiveLoader(ImageImporter importer, ImageStore.Lease lease, DownloadListener listener) {
    List<StoredImage> load(InputStream tar, @Nullable ImageReference name) throws IOException, InterruptedException {
        return load(ImageArchive.fromTar(tar, lease.createTempDirectory()), name, "", null, Map.of());
    }

    List<StoredImage> load(Path path, @Nullable ImageReference name) throws IOException, InterruptedException {
        String stem = String.valueOf(path.getFileName()).replaceFirst("(\\.oci)?\\.(tar|tgz).*", "");
        return load(open(path), name, stem, null, Map.of());
    }

    /** Imports the output of a build. See {@link StoredImage.Name} for {@code builtFor} and {@code bases}. */
    StoredImage loadBuilt(Path archive, ImageReference name, @Nullable String builtFor, Map<String, String> bases)
            throws IOException, InterruptedException {
        return load(open(archive), name, "", builtFor, bases).getFirst();
    }

    private ImageArchive open(Path path) throws IOException {
        if (Files.isDirectory(path)) {
            return ImageArchive.inDirectory(path);
        }
        try (InputStream tar = Files.newInputStream(path)) {
            return ImageArchive.fromTar(tar, lease.createTempDirectory());
        }
    }

    private List<StoredImage> load(
            ImageArchive archive,
            @Nullable ImageReference name,
            String stem,
            @Nullable String builtFor,
            Map<String, String> bases)
            throws IOException, InterruptedException {
        List<ImageArchive.Image> all = archive.images(LocalImages.hostPlatform());
        if (name != null
                && all.stream().map(ImageArchive.Image::manifest).distinct().count() > 1) {
            throw new IOException("it holds several images, so it cannot be loaded under one name");
        }
        Map<String, StoredImage> loaded = new LinkedHashMap<>();
        for (ImageArchive.Image entry : all) {
            Stream<ImageReference> references =
                    name != null ? Stream.of(name) : entry.names().stream().flatMap(text -> named(text, stem));
            List<StoredImage.Name> names = references
                    .map(reference -> new StoredImage.Name(reference, null, Instant.now(), builtFor, null, bases))
                    .toList();
            if (names.isEmpty()) {
                throw new IOException("it has an image without a valid name; give one with --name");
            }
            StoredImage image = importer.importImage(entry.manifest(), archive, null, names, lease, listener);
            loaded.put(image.id(), image);
        }
        return List.copyOf(loaded.values());
    }

    /** An OCI layout often has only a tag. The archive's file name then serves as the repository. */
    private static Stream<ImageReference> named(String text, String stem) {
        try {
            return Stream.of(
                    ImageReference.parse(text.matches(".*[:/].*") ? text : Values.normalize(stem) + ":" + text));
        } catch (InvalidValueException unusable) {
            return Stream.empty();
        }
    }
}
