package dev.reeve.host.image;

import dev.reeve.base.json.DamagedFileException;
import dev.reeve.base.json.MirroredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The file that lists the stored images. Unlisted files are deleted, so the index has a backup copy. If both are lost,
 * the existing files are recorded as unindexed and kept until a prune. Not thread-safe.
 */
public final class ImageIndex {
    private static final Logger LOG = LoggerFactory.getLogger(ImageIndex.class);
    private static final int VERSION = 1;

    private record Index(int version, List<StoredImage> images) {}

    private final Path directory;
    private final MirroredJson<Index> file;

    ImageIndex(Path directory) {
        this.directory = directory;
        this.file = new MirroredJson<>(directory.resolve("index.json"), VERSION, Index.class);
    }

    public static void refuseNewer(ReeveHome home) throws IOException {
        try {
            Optional<Index> _ = new ImageIndex(directoryIn(home)).file.peek();
        } catch (DamagedFileException damaged) {
            LOG.debug("the next agent will treat the index as lost", damaged);
        }
    }

    public static Optional<String> alert(ReeveHome home) {
        return Optional.of(
                        "The index of images was lost. Their files are kept, and services go on using them, but"
                                + " `reeve up` needs each loaded, built or pulled again. `reeve image prune --all` deletes what is unused.")
                .filter(_ -> Files.exists(new ImageIndex(directoryIn(home)).unindexedFile()));
    }

    private static Path directoryIn(ReeveHome home) {
        return home.state().resolve("images");
    }

    List<StoredImage> load() throws IOException {
        List<StoredImage> copied = file.readCopy().map(Index::images).orElse(List.of());
        Optional<Index> stored;
        try {
            stored = file.load();
        } catch (DamagedFileException damaged) {
            LOG.warn("{}, and has no usable copy", damaged.getMessage());
            stored = Optional.empty();
        }
        if (stored.isEmpty()) {
            recordUnindexedFiles();
            return List.of();
        }
        // If the copy lists more images, an older index was restored. An image counts until both have dropped it.
        List<StoredImage> images = new ArrayList<>(stored.get().images());
        List<StoredImage> missed = copied.stream()
                .filter(image -> images.stream().noneMatch(known -> known.id().equals(image.id()))
                        && Files.exists(directory.resolve("roots", image.root())))
                .toList();
        if (images.addAll(0, missed)) {
            save(images);
        }
        return List.copyOf(images);
    }

    void save(List<StoredImage> images) throws IOException {
        Directories.createPrivate(directory);
        file.write(new Index(VERSION, images));
    }

    /** Call before writing an image's first file, so that a crash can never leave files without an index. */
    void createIfAbsent(List<StoredImage> images) throws IOException {
        if (Files.notExists(file.file())) {
            save(images);
        }
    }

    private void recordUnindexedFiles() throws IOException {
        Set<String> names = new TreeSet<>();
        for (String subdirectory : List.of("blobs", "disks", "roots")) {
            Directories.list(directory.resolve(subdirectory))
                    .forEach(path -> names.add(path.getFileName().toString()));
        }
        if (!names.isEmpty()) {
            LOG.warn("{} is lost; the images' files are kept until `reeve image prune --all`", file.file());
            Directories.replace(unindexedFile(), String.join("\n", names) + "\n");
            save(List.of());
        }
    }

    /** Returns the names of the blobs, roots and disks that a lost index may have listed. */
    List<String> unindexed() throws IOException {
        return Files.exists(unindexedFile()) ? Files.readAllLines(unindexedFile()) : List.of();
    }

    void forgetUnindexed() throws IOException {
        Files.deleteIfExists(unindexedFile());
    }

    private Path unindexedFile() {
        return directory.resolve("unindexed");
    }
}
