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
 * What {@code stat} says of one of the store's files. They are never opened for this: closing any descriptor of one would
 * release SQLite's locks.
 *
 * @param inode null if there is no such file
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
