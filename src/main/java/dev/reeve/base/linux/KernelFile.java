package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;

/** Reads small files in {@code /proc} and {@code /sys} cheaply. A status query reads several for each service. */
public final class KernelFile {
    private static final int USUAL_BYTES = 512;

    private KernelFile() {}

    /** Returns an empty string if the file is gone or unreadable. A stream opens much faster than a channel. */
    public static String read(String path) {
        try (InputStream input = new FileInputStream(path)) {
            byte[] bytes = new byte[USUAL_BYTES];
            int length = input.readNBytes(bytes, 0, bytes.length);
            String start = new String(bytes, 0, length, ISO_8859_1);
            if (length < bytes.length) {
                return start;
            }
            // Other ways to read the rest ask for the file's size, which many of these files do not report.
            ByteArrayOutputStream rest = new ByteArrayOutputStream();
            input.transferTo(rest);
            return start + rest.toString(ISO_8859_1);
        } catch (IOException goneOrHidden) {
            return "";
        }
    }

    /** Returns the names in a directory, or none if it is gone or unreadable. */
    static String[] list(String directory) {
        return requireNonNullElse(new File(directory).list(), new String[0]);
    }

    /** Reads a file that lists PIDs. */
    public static List<Integer> numbers(String path) {
        return Arrays.stream(read(path).replace('\n', ' ').split(" ", 0))
                .filter(word -> !word.isEmpty())
                .map(Integer::valueOf)
                .toList();
    }
}
