package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;

/** Reads the small files of {@code /proc} and {@code /sys}, of which a status takes several for each service. */
public final class KernelFile {
    private static final int USUAL_BYTES = 512;

    private KernelFile() {}

    /** Empty if it is gone, or hidden from this user. A plain stream, because a channel costs several times as much to open. */
    public static String read(String path) {
        try (InputStream input = new FileInputStream(path)) {
            byte[] bytes = new byte[USUAL_BYTES];
            int length = input.readNBytes(bytes, 0, bytes.length);
            String start = new String(bytes, 0, length, ISO_8859_1);
            if (length < bytes.length) {
                return start;
            }
            // The other ways to read the rest ask for the file's end, which many of these files cannot tell.
            ByteArrayOutputStream rest = new ByteArrayOutputStream();
            input.transferTo(rest);
            return start + rest.toString(ISO_8859_1);
        } catch (IOException goneOrHidden) {
            return "";
        }
    }

    /** The numbers in a list of PIDs. */
    static List<Integer> numbers(String path) {
        List<Integer> numbers = new ArrayList<>();
        for (String word : read(path).replace('\n', ' ').split(" ", 0)) {
            if (!word.isEmpty()) {
                numbers.add(Integer.valueOf(word));
            }
        }
        return numbers;
    }
}
