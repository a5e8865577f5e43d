package dev.reeve.host.install;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Extracts an archive's entries into one directory, without owners or special modes. Symbolic links are created last,
 * so that no entry is written through one. Each link must point inside the directory.
 */
final class ArchiveExtractor {
    private static final int MAX_ENTRIES = 200_000;
    private static final int MAX_DEPTH = 100;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final Set<PosixFilePermission> EXECUTABLE = PosixFilePermissions.fromString("rwxr-xr-x");
    private static final Set<PosixFilePermission> READABLE = PosixFilePermissions.fromString("rw-r--r--");

    private final Path root;
    private final ByteSize limit;
    private final Map<Path, Path> links = new LinkedHashMap<>();
    private final Set<Path> directories = new HashSet<>();
    private final Set<Path> files = new HashSet<>();
    private final byte[] buffer = new byte[BUFFER_BYTES];
    private long bytes;
    private int entries;

    ArchiveExtractor(Path root, ByteSize limit) throws IOException {
        this.root = root;
        this.limit = limit;
        directories.add(Files.setPosixFilePermissions(Files.createDirectory(root), EXECUTABLE));
    }

    void directory(String name) throws IOException {
        createDirectories(resolveInside(name));
    }

    void file(String name, boolean executable, InputStream content) throws IOException {
        Path file = clearPath(name);
        try (OutputStream output = Files.newOutputStream(file, StandardOpenOption.CREATE_NEW)) {
            for (int length = content.read(buffer); length >= 0; length = content.read(buffer)) {
                bytes += length;
                if (bytes > limit.bytes()) {
                    throw new IOException("it unpacks to more than install.max_size, " + limit);
                }
                output.write(buffer, 0, length);
            }
        }
        files.add(Files.setPosixFilePermissions(file, executable ? EXECUTABLE : READABLE));
    }

    void hardLink(String name, String original) throws IOException {
        Path existing = resolveInside(original);
        if (!files.contains(existing)) {
            throw new IOException(
                    "its entry " + Values.quote(name) + " is a hard link whose target is not an earlier file");
        }
        if (!resolveInside(name).equals(existing)) {
            files.add(Files.createLink(clearPath(name), existing));
        }
    }

    /**
     * Normalising leaves {@code ..} only at the start, where it crosses real directories. So the text alone shows where
     * the link points.
     */
    void symbolicLink(String name, String text) throws IOException {
        Path link = clearPath(name);
        Path target = Path.of(text).normalize();
        if (target.isAbsolute()
                || !link.resolveSibling(target).normalize().startsWith(root)
                || leavesAndReturns(link, target)) {
            throw new IOException("its entry " + Values.quote(name) + " is a link that leads outside its directory");
        }
        links.put(link, target.toString().isEmpty() ? Path.of(".") : target);
    }

    private boolean leavesAndReturns(Path link, Path target) {
        int ups = 0;
        while (ups < target.getNameCount() && target.getName(ups).toString().equals("..")) {
            ups++;
        }
        return ups >= root.relativize(link).getNameCount();
    }

    /** Creates the links, and returns the program. It is matched by path suffix, and the shallowest match wins. */
    Path finish(String program) throws IOException {
        for (Map.Entry<Path, Path> link : links.entrySet()) {
            if (directories.contains(link.getKey())) {
                throw new IOException("it has entries below the link "
                        + Values.quote(root.relativize(link.getKey()).toString()));
            }
            Files.createSymbolicLink(link.getKey(), link.getValue());
        }
        List<Path> found = Stream.concat(files.stream(), links.keySet().stream())
                .filter(file -> root.relativize(file).endsWith(program) && Files.isRegularFile(file))
                .sorted(Comparator.comparingInt(Path::getNameCount).thenComparing(Comparator.naturalOrder()))
                .toList();
        if (found.isEmpty()) {
            List<String> names = files.stream()
                    .sorted(Comparator.<Path, Boolean>comparing(file -> !Files.isExecutable(file))
                            .thenComparing(Comparator.naturalOrder()))
                    .map(file -> Values.quote(root.relativize(file).toString()))
                    .toList();
            throw new IOException("it has no " + Values.quote(program) + "; set install.program to one of "
                    + Values.listAbbreviated(names));
        }
        if (found.size() > 1 && found.get(0).getNameCount() == found.get(1).getNameCount()) {
            throw new IOException(
                    "it has several files named " + Values.quote(program) + "; set install.program to a path, such as "
                            + Values.quote(root.relativize(found.getFirst()).toString()));
        }
        return Files.setPosixFilePermissions(found.getFirst(), EXECUTABLE);
    }

    /** Clears the path for a new entry. As with tar, a later entry replaces an earlier one. */
    private Path clearPath(String name) throws IOException {
        Path path = resolveInside(name);
        if (directories.contains(path)) {
            throw new IOException("its entry " + Values.quote(name) + " is both a directory and a file");
        }
        createDirectories(requireNonNull(path.getParent()));
        links.remove(path);
        if (files.remove(path)) {
            Files.delete(path);
        }
        return path;
    }

    private void createDirectories(Path directory) throws IOException {
        if (!directories.contains(directory)) {
            createDirectories(requireNonNull(directory.getParent()));
            directories.add(Files.setPosixFilePermissions(Files.createDirectory(directory), EXECUTABLE));
        }
    }

    private Path resolveInside(String name) throws IOException {
        Path path = Path.of(name).normalize();
        if (path.isAbsolute() || path.startsWith("..")) {
            throw new IOException("its entry " + Values.quote(name) + " is outside its directory");
        }
        if (++entries + directories.size() > MAX_ENTRIES || path.getNameCount() > MAX_DEPTH) {
            throw new IOException(
                    "it has more than " + MAX_ENTRIES + " entries, or is over " + MAX_DEPTH + " directories deep");
        }
        return root.resolve(path).normalize();
    }
}
