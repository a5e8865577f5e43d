package dev.reeve.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.Directories;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** File operations without checked exceptions. */
public final class TestFiles {
    private TestFiles() {}

    public static byte[] bytes(Path file) {
        try {
            return Files.readAllBytes(file);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Returns the file's text, or "" if the file is missing or belongs to a process that has exited. */
    public static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException absent) {
            return "";
        }
    }

    public static void write(Path file, String text) {
        try {
            Files.createDirectories(file.getParent());
            Files.writeString(file, text);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public static List<Path> list(Path directory) {
        try {
            return Directories.list(directory);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
