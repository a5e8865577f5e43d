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
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The directory of blobs and unpacked roots, and the index of what they make up. What the index does not name is garbage. */
final class ImageStore {
    private static final Duration PART_LIFETIME = Duration.ofDays(1);

    /** Keeps images, blobs, roots and drafts from being removed, until it is closed. */
    final class Hold implements AutoCloseable {
        private final Set<String> keys = new HashSet<>();

        void add(String key) {
            synchronized (ImageStore.this) {
                keys.add(key);
                holds.add(this);
            }
        }

        /** A new directory for work in progress, on the store's own file system. */
        Path draft() throws IOException {
            String name = LaunchRecord.newToken();
            add(name);
            Directories.createPrivate(directory.resolve("drafts", name));
            return directory.resolve("drafts", name);
        }

        @Override
        public void close() {
            synchronized (ImageStore.this) {
                released += holds.remove(this) ? 1 : 0;
            }
        }
    }

    private final Path directory;
    private final ImageIndex index;
    private final UserNamespace userNamespace;
    private final Set<Hold> holds = new HashSet<>();
    private final ReentrantLock sweeping = new ReentrantLock();
    private @Nullable List<StoredImage> images;
    private long released;

    ImageStore(Path directory, UserNamespace userNamespace) {
        this.directory = directory;
        this.index = new ImageIndex(directory);
        this.userNamespace = userNamespace;
    }

    Hold hold() {
        return new Hold();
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

    /** An ext4 file with all of a root in it. It goes when that does. */
    Path disk(String root) {
        return directory.resolve("disks", root);
    }

    Path crashReport() {
        return directory.resolve("crash.log");
    }

    synchronized void prepare() throws IOException {
        index.createIfAbsent(all());
        for (String inner : List.of("blobs", "disks", "parts", "roots")) {
            Directories.createPrivate(directory.resolve(inner));
        }
    }

    synchronized List<StoredImage> all() throws IOException {
        if (images == null) {
            images = index.load();
        }
        return images;
    }

    /** Holds what it finds. */
    synchronized Optional<StoredImage> find(Predicate<StoredImage> wanted, Hold hold) throws IOException {
        Optional<StoredImage> found = all().stream().filter(wanted).findFirst();
        found.ifPresent(image -> hold.add(image.id()));
        return found;
    }

    /** Of the images with such a name, the one that suits the platform best. Holds what it finds. */
    synchronized Optional<StoredImage> find(Predicate<StoredImage.Name> wanted, Platform platform, Hold hold)
            throws IOException {
        Optional<StoredImage> found = all().stream()
                .filter(image -> image.names().stream()
                        .anyMatch(name -> wanted.test(name) && name.suits(platform, image.platform())))
                .min(Comparator.comparingInt(image -> platform.rank(image.platform())));
        found.ifPresent(image -> hold.add(image.id()));
        return found;
    }

    /** Takes the place of the image with its id, whose names it keeps. Its own names are taken from any other. */
    synchronized StoredImage put(StoredImage image) throws IOException {
        List<StoredImage> next = new ArrayList<>();
        List<StoredImage.Name> names = new ArrayList<>(image.names());
        Predicate<StoredImage.Name> moves = name -> image.names().stream().anyMatch(own -> own.replaces(name));
        for (StoredImage other : all()) {
            if (other.id().equals(image.id())) {
                other.names().stream().filter(moves.negate()).forEach(names::add);
            } else {
                next.add(other.with(
                        other.names().stream()
                                .flatMap(name -> image.takes(name, other) ? name.untagged() : Stream.of(name))
                                .toList(),
                        other.used()));
            }
        }
        next.addFirst(image.with(names, Instant.now()));
        save(next);
        return next.getFirst();
    }

    /** Replaces each image by what {@code change} makes of it, which may be nothing. */
    synchronized void change(Function<StoredImage, Optional<StoredImage>> change) throws IOException {
        List<StoredImage> next =
                all().stream().flatMap(image -> change.apply(image).stream()).toList();
        if (!next.equals(all())) {
            save(next);
        }
    }

    private void save(List<StoredImage> next) throws IOException {
        index.save(next);
        images = List.copyOf(next);
    }

    /** Lets the next sweep take the files that a lost index may have named. */
    synchronized void forgetUnindexed() throws IOException {
        List<StoredImage> _ = all(); // which finds the loss
        index.forgetUnindexed();
    }

    /** How many holds have ended. */
    synchronized long released() {
        return released;
    }

    synchronized boolean isBusy() {
        return !holds.isEmpty();
    }

    synchronized boolean isHeld(String key) {
        return holds.stream().anyMatch(hold -> hold.keys.contains(key));
    }

    /** Blobs and roots that images share count once, and a disk as much as its root. */
    long bytes(Collection<StoredImage> some) {
        Map<String, Long> sizes = new HashMap<>();
        for (StoredImage image : some) {
            sizes.putAll(image.files());
            sizes.put(image.root(), image.rootBytes() * (Files.exists(disk(image.root())) ? 2 : 1));
        }
        return sizes.values().stream().mapToLong(size -> size).sum();
    }

    /**
     * Removes what no image, hold or container has.
     *
     * @param alsoParts whether downloads that could still be resumed go too
     */
    void sweep(Set<String> rootsInUse, boolean alsoParts) throws IOException, InterruptedException {
        sweeping.lockInterruptibly();
        try {
            for (Path tree : condemn(rootsInUse, alsoParts)) {
                userNamespace.remove(tree);
            }
        } finally {
            sweeping.unlock();
        }
    }

    /** A root is moved away first, so that none is ever found half removed. */
    private synchronized List<Path> condemn(Set<String> rootsInUse, boolean alsoParts) throws IOException {
        Set<String> kept = new HashSet<>(rootsInUse);
        for (StoredImage image : all()) {
            kept.add(image.root());
            image.files().keySet().forEach(digest -> kept.add(Blob.hex(digest)));
        }
        kept.addAll(index.unindexed());
        Predicate<Path> unwanted = path -> !kept.contains(path.getFileName().toString())
                && !isHeld(path.getFileName().toString());
        Instant stale = alsoParts ? Instant.MAX : Instant.now().minus(PART_LIFETIME);
        for (Path file : Stream.concat(
                        Directories.list(directory.resolve("blobs")).stream(),
                        Directories.list(directory.resolve("disks")).stream())
                .filter(unwanted)
                .toList()) {
            Files.delete(file);
        }
        for (Path file : Directories.list(directory.resolve("parts")).stream()
                .filter(unwanted)
                .toList()) {
            if (Files.getLastModifiedTime(file).toInstant().isBefore(stale)) {
                Files.delete(file);
            }
        }
        for (Path root : Directories.list(directory.resolve("roots")).stream()
                .filter(unwanted)
                .toList()) {
            Directories.createPrivate(directory.resolve("drafts"));
            Files.move(root, directory.resolve("drafts", LaunchRecord.newToken()), StandardCopyOption.ATOMIC_MOVE);
        }
        return Directories.list(directory.resolve("drafts")).stream()
                .filter(unwanted)
                .toList();
    }

    boolean hasDrafts() {
        String[] names = directory.resolve("drafts").toFile().list();
        return names != null && names.length > 0;
    }
}
