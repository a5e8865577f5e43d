package dev.reeve.manifest.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;

/** A text file that the user wrote. */
public final class SourceFile {
    public static final int MAX_BYTES = 16 << 20;
    static final SourceFile EMPTY = new SourceFile("", "", false);
    static final String NOT_UTF_8 = "This is not UTF-8 text. Save the file as UTF-8.";

    private final String name;
    private final String text;
    private final boolean lossy;
    private final int[] lineStarts;

    private SourceFile(String name, String text, boolean lossy) {
        this.name = name;
        this.text = text;
        this.lossy = lossy;
        this.lineStarts = IntStream.rangeClosed(0, text.length())
                .filter(i -> i == 0 || text.charAt(i - 1) == '\n')
                .toArray();
    }

    /** Reads UTF-8, or UTF-16 or UTF-32 after a byte order mark. Every line ending becomes LF. */
    public static Optional<SourceFile> decode(String name, byte[] bytes, Problems problems) {
        Optional<SourceFile> file =
                decode(name, bytes, text -> text.replace("\r\n", "\n").replace('\r', '\n'), problems);
        file.filter(SourceFile::isLossy)
                .ifPresent(lossy -> problems.error(lossy.at(Math.max(0, lossy.text.indexOf('\uFFFD'))), NOT_UTF_8));
        return file.filter(whole -> !whole.isLossy());
    }

    /**
     * Decodes an env file, where Compose keeps a CR inside quotes and accepts any bytes in a comment. CR alone ends
     * a line only in a file that has no LF.
     */
    public static Optional<SourceFile> decodeEnvFile(String name, byte[] bytes, Problems problems) {
        return decode(name, bytes, text -> text.contains("\n") ? text : text.replace('\r', '\n'), problems);
    }

    private static Optional<SourceFile> decode(
            String name, byte[] bytes, UnaryOperator<String> lineEndings, Problems problems) {
        if (bytes.length > MAX_BYTES) {
            problems.error(name + " is larger than the limit of 16 MB.");
            return Optional.empty();
        }
        SourceFile file;
        try (Reader reader = new YamlUnicodeReader(new ByteArrayInputStream(bytes))) {
            file = new SourceFile(name, lineEndings.apply(reader.readAllAsString()), false);
        } catch (IOException malformed) {
            file = new SourceFile(name, lineEndings.apply(new String(bytes, UTF_8).replaceFirst("^\uFEFF", "")), true);
        }
        if (file.text.indexOf('\0') >= 0) {
            problems.error(name
                    + " contains NUL bytes: it is not text, or is UTF-16 without a byte order mark. Save it as UTF-8.");
            return Optional.empty();
        }
        return Optional.of(file);
    }

    /** Returns a file's name for messages: relative to the caller's directory, if it is below that. */
    public static String nameOf(Path file, Path directory) {
        return (file.startsWith(directory) && !file.equals(directory) ? directory.relativize(file) : file).toString();
    }

    /** Whether U+FFFD replaces bytes that were not UTF-8. */
    boolean isLossy() {
        return lossy;
    }

    public String name() {
        return name;
    }

    public String text() {
        return text;
    }

    SourcePosition at(int offset) {
        int found = Arrays.binarySearch(lineStarts, offset);
        int line = found >= 0 ? found : -found - 2;
        return new SourcePosition(this, line + 1, offset - lineStarts[line] + 1);
    }

    /** The text of a line, counted from 1; empty past the end. */
    String line(int number) {
        if (number > lineStarts.length) {
            return "";
        }
        int start = lineStarts[number - 1];
        int end = number < lineStarts.length ? lineStarts[number] - 1 : text.length();
        return text.substring(start, end > start && text.charAt(end - 1) == '\r' ? end - 1 : end);
    }
}
