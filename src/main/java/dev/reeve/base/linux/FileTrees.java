package dev.reeve.base.linux;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.SecureDirectoryStream;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.Set;

/**
 * Removes a directory tree, or changes its owner, safely even if a service controls its contents. Each directory is
 * held open, so no symbolic link is followed, even one that appears meanwhile. A tree that contains a mount is refused.
 */
public final class FileTrees {
    private static final int MAX_DEPTH = 256;
    private static final Set<PosixFilePermission> OWNER_ONLY = PosixFilePermissions.fromString("rwx------");

    private interface Visitor {
        /** Visits an entry. A directory is visited after its contents. */
        void visit(SecureDirectoryStream<Path> parent, Path name, boolean isDirectory) throws IOException;
    }

    private FileTrees() {}

    public static void remove(Path top) throws IOException {
        walk(top, (parent, name, isDirectory) -> {
            if (isDirectory) {
                parent.deleteDirectory(name);
            } else {
                parent.deleteFile(name);
            }
        });
    }

    /** Changes the owner of directories and regular files. The top changes last, so a retry finishes the job. */
    public static void changeOwner(Path top, int uid, int gid) throws IOException {
        var names = top.getFileSystem().getUserPrincipalLookupService();
        var owner = names.lookupPrincipalByName(Integer.toString(uid));
        var group = names.lookupPrincipalByGroupName(Integer.toString(gid));
        walk(top, (parent, name, isDirectory) -> {
            PosixFileAttributeView entry = view(parent, name);
            if (isDirectory || entry.readAttributes().isRegularFile()) {
                entry.setGroup(group);
                entry.setOwner(owner);
            }
        });
    }

    public static void refuseMounts(Path top) throws IOException {
        Path real = requireNonNull(top.getParent()).toRealPath().resolve(top.getFileName());
        Optional<Path> mount =
                MountTable.points().filter(point -> point.startsWith(real)).findFirst();
        if (mount.isPresent()) {
            throw new FileSystemException(mount.get().toString(), null, "something is mounted there; unmount it first");
        }
    }

    private static void walk(Path top, Visitor visitor) throws IOException {
        if (Files.notExists(top, LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        refuseMounts(top);
        Path parent = requireNonNull(top.getParent()).toRealPath();
        Path real = parent.resolve(top.getFileName());
        try (DirectoryStream<Path> directory = Files.newDirectoryStream(parent)) {
            walk((SecureDirectoryStream<Path>) directory, real, 0, visitor);
        } catch (DirectoryIteratorException failure) {
            throw requireNonNull(failure.getCause());
        }
    }

    private static void walk(SecureDirectoryStream<Path> parent, Path path, int depth, Visitor visitor)
            throws IOException {
        Path name = path.getFileName();
        PosixFileAttributes attributes = view(parent, name).readAttributes();
        if (attributes.isDirectory()) {
            if (depth > MAX_DEPTH) {
                throw new IOException("its directories are nested deeper than the limit of " + MAX_DEPTH);
            }
            if (CurrentProcess.uid() != 0 && !attributes.permissions().containsAll(OWNER_ONLY)) {
                // The directory cannot be opened, so use its path. A link gives this user no access that the service
                // lacks.
                Files.setPosixFilePermissions(path, OWNER_ONLY);
            }
            try (SecureDirectoryStream<Path> directory = parent.newDirectoryStream(name, LinkOption.NOFOLLOW_LINKS)) {
                for (Path entry : directory) {
                    walk(directory, path.resolve(entry.getFileName()), depth + 1, visitor);
                }
            }
        }
        try {
            visitor.visit(parent, name, attributes.isDirectory());
        } catch (FileSystemException failure) {
            throw new FileSystemException(path.toString(), null, Errno.reason(failure));
        }
    }

    private static PosixFileAttributeView view(SecureDirectoryStream<Path> parent, Path name) {
        return parent.getFileAttributeView(name, PosixFileAttributeView.class, LinkOption.NOFOLLOW_LINKS);
    }
}
