package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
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

    /** Reads a file that lists PIDs. */
    public static List<Integer> numbers(String path) {
        List<Integer> numbers = new ArrayList<>();
        for (String word : read(path).replace('\n', ' ').split(" ", 0)) {
            if (!word.isEmpty()) {
                numbers.add(Integer.valueOf(word));
            }
        }
        return numbers;
    }
}
