package dev.reeve.host.image;

import dev.reeve.base.archive.Compression;
import dev.reeve.base.archive.TarReader;
import dev.reeve.base.value.Sha256;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Reads an OCI layout or a docker-archive from a directory or a tar. Entry names are never used as file names. */
final class ImageArchive implements BlobSource {
    private static final int MAX_LINKS = 8;
    private static final int MAX_ENTRIES = 100_000;

    /** {@code names} are as written in the archive, so one may be a bare tag. */
    record Image(ImageManifest manifest, List<String> names) {}

    private final Function<String, Optional<Path>> files;
    private final Map<String, Path> blobs = new HashMap<>();

    private ImageArchive(Function<String, Optional<Path>> files) {
        this.files = files;
    }

    static ImageArchive inDirectory(Path directory) {
        return new ImageArchive(
                name -> Optional.of(directory.resolve("." + normalize(name))).filter(Files::isRegularFile));
    }

    /** Extracts the files into {@code scratch}, under numbered names. */
    static ImageArchive fromTar(InputStream archive, Path scratch) throws IOException {
        Map<String, Path> found = new HashMap<>();
        Map<String, String> links = new HashMap<>();
        try (InputStream plain = Compression.decompress(archive)) {
            TarReader tar = new TarReader(plain);
            int count = 0;
            for (Optional<TarReader.Entry> next = tar.next(); next.isPresent(); next = tar.next()) {
                TarReader.Entry entry = next.get();
                if (++count > MAX_ENTRIES) {
                    throw new IOException("it has too many files to be an archive of images");
                } else if (entry.type() == '0') {
                    Path file = scratch.resolve(Integer.toString(count));
                    tar.extractTo(file);
                    found.put(normalize(entry.name()), file);
                } else if (entry.type() == '1' || entry.type() == '2') {
                    String base = entry.type() == '2' ? entry.name() + "/../" : "";
                    links.put(normalize(entry.name()), normalize(base + entry.link()));
                }
            }
        }
        return new ImageArchive(name -> Stream.iterate(normalize(name), step -> links.getOrDefault(step, step))
                .limit(MAX_LINKS)
                .flatMap(step -> Stream.ofNullable(found.get(step)))
                .findFirst());
    }

    private static String normalize(String name) {
        return Path.of("/" + name.replace('\0', '?')).normalize().toString();
    }

    /** Lists the images. Of a multi-platform image, returns only the best match for {@code platform}. */
    List<Image> images(Platform platform) throws IOException, InterruptedException {
        List<Image> images = new ArrayList<>();
        if (files.apply("manifest.json").isPresent()) {
            for (JsonNode entry : ImageManifest.parse(document("manifest.json"))) {
                List<Blob> layers = new ArrayList<>();
                for (JsonNode layer : entry.path("Layers")) {
                    layers.add(blobOf(layer.asString("")));
                }
                Blob config = blobOf(entry.path("Config").asString(""));
                Stream<String> tags = entry.path("RepoTags").valueStream().map(tag -> tag.asString(""));
                images.add(new Image(new ImageManifest(config, layers, null, List.of()), tags.toList()));
            }
        } else if (files.apply("index.json").isPresent()) {
            List<JsonNode> entries = ImageManifest.imageEntries(ImageManifest.parse(document("index.json")));
            for (JsonNode entry : entries) {
                if (!ImageManifest.hasPlatform(entry) || fitsBest(entry, entries, platform)) {
                    byte[] document = ImageManifest.verified(Blob.of(entry), this);
                    images.add(new Image(ImageManifest.resolve(document, platform, this), namesOf(entry)));
                }
            }
        } else {
            throw new IOException(
                    "it is neither an OCI layout nor a docker-archive: it has no index.json or manifest.json");
        }
        if (images.isEmpty()) {
            throw new IOException("it holds no image for " + platform);
        }
        return images;
    }

    /** Returns true if no other entry with the same name matches the platform better. */
    private static boolean fitsBest(JsonNode entry, List<JsonNode> entries, Platform wanted) {
        Platform offered = ImageManifest.listedPlatform(entry);
        return wanted.accepts(offered)
                && entries.stream()
                        .filter(other -> ImageManifest.hasPlatform(other)
                                && namesOf(other).equals(namesOf(entry)))
                        .allMatch(other -> wanted.rank(ImageManifest.listedPlatform(other)) >= wanted.rank(offered));
    }

    private static List<String> namesOf(JsonNode entry) {
        return Stream.of("io.containerd.image.name", "org.opencontainers.image.ref.name")
                .map(key -> entry.path("annotations").path(key).asString(""))
                .filter(name -> !name.isEmpty())
                .limit(1)
                .toList();
    }

    /** Computes a file's digest. A docker-archive lists none, but its layers are checked against the configuration. */
    private Blob blobOf(String name) throws IOException {
        Path file = file(name);
        Blob blob = new Blob("sha256:" + Sha256.of(file), Files.size(file));
        String stated = name.replaceAll("^.*[/:]|\\.json$", "");
        if (stated.matches("[0-9a-f]{64}")) {
            new Blob("sha256:" + stated, blob.size()).verify(Blob.hex(blob.digest()), blob.size());
        }
        blobs.put(blob.digest(), file);
        return blob;
    }

    @Override
    public byte[] manifest(Blob blob) throws IOException {
        return document(pathOf(blob));
    }

    @Override
    public void fetch(Blob blob, Path part) throws IOException {
        Path known = blobs.get(blob.digest());
        Files.copy(known != null ? known : file(pathOf(blob)), part, StandardCopyOption.REPLACE_EXISTING);
    }

    private static String pathOf(Blob blob) {
        return "blobs/sha256/" + Blob.hex(blob.digest());
    }

    private byte[] document(String name) throws IOException {
        try (InputStream input = Files.newInputStream(file(name))) {
            return input.readNBytes(MAX_DOCUMENT_BYTES);
        }
    }

    private Path file(String name) throws IOException {
        return files.apply(name).orElseThrow(() -> new IOException("it lacks the file " + Values.quote(name)));
    }
}
