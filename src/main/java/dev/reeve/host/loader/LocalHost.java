package dev.reeve.host.loader;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.linux.UserAccount;
import dev.reeve.manifest.ManifestHost;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Gives the manifest parser access to this machine's files. Checks users only if the project {@code runsHere}. */
public record LocalHost(Supplier<Path> catalogFolder, boolean runsHere) implements ManifestHost {
    public LocalHost(Supplier<Path> catalogDirectory) {
        this(catalogDirectory, true);
    }

    @Override
    public List<Path> catalogFiles() {
        try {
            return Directories.list(catalogFolder.get());
        } catch (IOException unreadable) {
            throw new InvalidValueException("Cannot read your catalogue, " + Errno.explain(unreadable) + ".");
        }
    }

    @Override
    public boolean exists(Path file) {
        checkParentMount(file);
        if (Files.isSymbolicLink(file)) {
            checkMount(file);
        }
        return Files.exists(file) && !Files.isDirectory(file);
    }

    @Override
    public Path canonical(Path file) {
        checkParentMount(file);
        try {
            Path parent = file.getParent();
            return parent == null
                    ? file
                    : parent.toRealPath().resolve(file.getFileName()).normalize();
        } catch (IOException absent) {
            return file.normalize();
        }
    }

    /** Checks the parent directory's mount, so that searching it for several names needs only one probe. */
    private static void checkParentMount(Path file) {
        checkMount(requireNonNullElse(file.getParent(), file));
    }

    private static void checkMount(Path path) {
        try {
            MountGuard.check(path);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public byte[] read(Path file, int limit) throws IOException {
        if (file.equals(Path.of("/dev/null"))) {
            return new byte[0];
        }
        // In the agent, these paths would refer to the agent's streams instead of the caller's.
        if (file.endsWith("-") || Stream.of("/dev/stdin", "/dev/fd", "/proc").anyMatch(file::startsWith)) {
            throw new IOException("it must be a file on disk, not a stream");
        }
        try {
            BasicFileAttributes attributes = Files.readAttributes(MountGuard.check(file), BasicFileAttributes.class);
            if (!attributes.isRegularFile()) {
                throw new IOException(attributes.isDirectory() ? "it is a directory" : "it is not a regular file");
            }
            try (InputStream input = Files.newInputStream(file)) {
                return input.readNBytes(limit);
            }
        } catch (FileSystemException failure) {
            throw new IOException(Errno.reason(failure), failure);
        }
    }

    @Override
    public Optional<String> checkUser(String user) {
        try {
            if (runsHere) {
                UserAccount _ = UserAccount.resolve(user);
            }
            return Optional.empty();
        } catch (UserAccount.UnusableException unusable) {
            return Optional.ofNullable(unusable.getMessage());
        }
    }
}
