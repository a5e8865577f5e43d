package dev.reeve.agent.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The {@code stat} result for one of the store's files. The file is never opened, because closing any descriptor for it
 * would release SQLite's locks.
 *
 * @param inode null if the file does not exist
 */
record FileState(@Nullable Object inode, long size, FileTime modified) {
    static FileState of(Path file) throws IOException {
        try {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            return new FileState(attributes.fileKey(), attributes.size(), attributes.lastModifiedTime());
        } catch (NoSuchFileException absent) {
            return new FileState(null, 0, FileTime.fromMillis(0));
        }
    }

    boolean exists() {
        return inode != null;
    }

    boolean isSameFile(FileState other) {
        return Objects.equals(inode, other.inode);
    }
}
