package dev.reeve.host.image;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Stores blobs and unpacked roots, with an index of the images that use them. Unindexed files are garbage. */
final class ImageStore {
    private static final Duration PART_LIFETIME = Duration.ofDays(1);

    /** Protects images, blobs, roots and temporary directories from removal until it is closed. */
    final class Lease implements AutoCloseable {
        private final Set<String> keys = new HashSet<>();

        void add(String key) {
            synchronized (ImageStore.this) {
                keys.add(key);
                leases.add(this);
            }
        }

        /** Creates a temporary directory on the store's file system. */
        Path createTempDirectory() throws IOException {
            String name = LaunchRecord.newToken();
            add(name);
            Directories.createPrivate(directory.resolve("drafts", name));
            return directory.resolve("drafts", name);
        }

        @Override
        public void close() {
            synchronized (ImageStore.this) {
                released += leases.remove(this) ? 1 : 0;
            }
        }
    }

    private final Path directory;
    private final ImageIndex index;
    private final UserNamespace userNamespace;
    private final Set<Lease> leases = new HashSet<>();
    private final ReentrantLock collectionLock = new ReentrantLock();
    private @Nullable List<StoredImage> images;
    private long released;

    ImageStore(Path directory, UserNamespace userNamespace) {
        this.directory = directory;
        this.index = new ImageIndex(directory);
        this.userNamespace = userNamespace;
    }

    Lease newLease() {
        return new Lease();
    }

    Path blob(String digest) {
        return directory.resolve("blobs", Blob.hex(digest));
    }

    Path part(String digest) {
        return directory.resolve("parts", Blob.hex(digest));
    }

    Path root(String name) {
        return directory.resolve("roots", name);
    }

    /** Returns the path of the ext4 image of a root. It is deleted with the root. */
    Path disk(String root) {
        return directory.resolve("disks", root);
    }

    Path crashReport() {
        return directory.resolve("crash.log");
    }

    synchronized void prepare() throws IOException {
        index.createIfAbsent(all());
        for (String subdirectory : List.of("blobs", "disks", "parts", "roots")) {
            Directories.createPrivate(directory.resolve(subdirectory));
        }
    }

    synchronized List<StoredImage> all() throws IOException {
        if (images == null) {
            images = index.load();
        }
        return images;
    }

    /** Finds an image by its ID, and adds it to {@code lease}. */
    synchronized Optional<StoredImage> find(String id, Lease lease) throws IOException {
        Optional<StoredImage> found =
                all().stream().filter(image -> image.id().equals(id)).findFirst();
        found.ifPresent(_ -> lease.add(id));
        return found;
    }

    /** Finds and leases the best image for the platform that has a matching name. Empty if that one lacks a blob. */
    synchronized Optional<StoredImage> find(Predicate<StoredImage.Name> wanted, Platform platform, Lease lease)
            throws IOException {
        Optional<StoredImage> found = all().stream()
                .filter(image -> image.names().stream()
                        .anyMatch(name -> wanted.test(name) && name.isBestFor(platform, image.platform())))
                .min(Comparator.comparingInt(image -> platform.rank(image.platform())));
        found.ifPresent(image -> lease.add(image.id()));
        return found.filter(this::hasAllBlobs);
    }

    boolean hasAllBlobs(StoredImage image) {
        return image.files().keySet().stream().allMatch(digest -> Files.exists(blob(digest)));
    }

    ImageConfig config(String id) throws IOException {
        return new ImageConfig(ImageManifest.parse(Files.readAllBytes(blob(id))));
    }

    /** Adds an image, or replaces the one with the same ID and keeps its names. Takes its names from other images. */
    synchronized StoredImage put(StoredImage image) throws IOException {
        List<StoredImage> next = new ArrayList<>();
        List<StoredImage.Name> names = new ArrayList<>(image.names());
        Predicate<StoredImage.Name> moves = name -> image.names().stream().anyMatch(own -> own.replaces(name));
        for (StoredImage other : all()) {
            if (other.id().equals(image.id())) {
                other.names().stream().filter(moves.negate()).forEach(names::add);
            } else {
                next.add(other.withNames(other.names().stream()
                        .flatMap(name -> image.takesName(name, other) ? name.untagged() : Stream.of(name))
                        .toList()));
            }
        }
        next.addFirst(image.withNames(names).usedNow());
        save(next);
        return next.getFirst();
    }

    /** Replaces each image that has one of these IDs. */
    synchronized void update(Set<String> ids, UnaryOperator<StoredImage> change) throws IOException {
        save(all().stream()
                .map(image -> ids.contains(image.id()) ? change.apply(image) : image)
                .toList());
    }

    synchronized void remove(List<StoredImage> unwanted) throws IOException {
        save(all().stream().filter(image -> !unwanted.contains(image)).toList());
    }

    private void save(List<StoredImage> next) throws IOException {
        if (!next.equals(all())) {
            index.save(next);
            images = List.copyOf(next);
        }
    }

    /** Allows the next garbage collection to delete the files that a lost index may have listed. */
    synchronized void forgetUnindexed() throws IOException {
        List<StoredImage> _ = all(); // loading detects a lost index
        index.forgetUnindexed();
    }

    /** Returns the number of leases that have been closed. */
    synchronized long released() {
        return released;
    }

    synchronized boolean isBusy() {
        return !leases.isEmpty();
    }

    synchronized boolean isLeased(String key) {
        return leases.stream().anyMatch(lease -> lease.keys.contains(key));
    }

    /** Returns the disk usage. Shared blobs and roots count once, and a disk counts as the size of its root. */
    long bytes(Collection<StoredImage> selected) {
        Map<String, Long> sizes = new HashMap<>();
        for (StoredImage image : selected) {
            sizes.putAll(image.files());
            sizes.put(image.root(), image.rootBytes() * (Files.exists(disk(image.root())) ? 2 : 1));
        }
        return sizes.values().stream().mapToLong(size -> size).sum();
    }

    /** Deletes the files that no image, lease or container uses. {@code alsoParts} includes resumable downloads. */
    void collectGarbage(Set<String> rootsInUse, boolean alsoParts) throws IOException, InterruptedException {
        collectionLock.lockInterruptibly();
        try {
            for (Path tree : detachGarbage(rootsInUse, alsoParts)) {
                userNamespace.remove(tree);
            }
        } finally {
            collectionLock.unlock();
        }
    }

    /** Deletes unused files, and returns the trees to delete. It moves roots first, so none is seen half deleted. */
    private synchronized List<Path> detachGarbage(Set<String> rootsInUse, boolean alsoParts) throws IOException {
        Set<String> kept = new HashSet<>(rootsInUse);
        for (StoredImage image : all()) {
            kept.add(image.root());
            image.files().keySet().forEach(digest -> kept.add(Blob.hex(digest)));
        }
        kept.addAll(index.unindexed());
        for (String subdirectory : List.of("blobs", "disks")) {
            for (Path file : garbageIn(subdirectory, kept)) {
                Files.delete(file);
            }
        }
        Instant stale = alsoParts ? Instant.MAX : Instant.now().minus(PART_LIFETIME);
        for (Path file : garbageIn("parts", kept)) {
            if (Files.getLastModifiedTime(file).toInstant().isBefore(stale)) {
                Files.delete(file);
            }
        }
        for (Path root : garbageIn("roots", kept)) {
            Directories.createPrivate(directory.resolve("drafts"));
            Files.move(root, directory.resolve("drafts", LaunchRecord.newToken()), StandardCopyOption.ATOMIC_MOVE);
        }
        return garbageIn("drafts", kept);
    }

    private List<Path> garbageIn(String subdirectory, Set<String> kept) throws IOException {
        return Directories.list(directory.resolve(subdirectory)).stream()
                .filter(path -> !kept.contains(path.getFileName().toString())
                        && !isLeased(path.getFileName().toString()))
                .toList();
    }

    boolean hasTempDirectories() {
        String[] names = directory.resolve("drafts").toFile().list();
        return names != null && names.length > 0;
    }
}
