package dev.reeve.manifest.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Reader;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;

/** A text file that the user wrote, with every line ending as LF. */
public final class SourceFile {
    public static final int MAX_BYTES = 16 << 20;

    private final String name;
    private final String text;
    private final int[] lineStarts;

    private SourceFile(String name, String text) {
        this.name = name;
        this.text = text.replace("\r\n", "\n").replace('\r', '\n');
        this.lineStarts = IntStream.rangeClosed(0, this.text.length())
                .filter(i -> i == 0 || this.text.charAt(i - 1) == '\n')
                .toArray();
    }

    /** Reads UTF-8, or UTF-16 or UTF-32 behind a byte order mark. */
    public static Optional<SourceFile> decode(String name, byte[] bytes, Problems problems) {
        if (bytes.length > MAX_BYTES) {
            problems.error(name + " is larger than the limit of 16 MB.");
            return Optional.empty();
        }
        try (Reader reader = new YamlUnicodeReader(new ByteArrayInputStream(bytes))) {
            SourceFile file = new SourceFile(name, reader.readAllAsString());
            if (file.text.indexOf('\0') < 0) {
                return Optional.of(file);
            }
            problems.error(name
                    + " holds NUL bytes: it is not text, or is UTF-16 without a byte order mark. Save it as UTF-8.");
        } catch (IOException malformed) {
            SourceFile lossy = new SourceFile(name, new String(bytes, UTF_8));
            problems.error(
                    lossy.at(Math.max(0, lossy.text.indexOf('\uFFFD'))),
                    "This is not UTF-8 text. Save the file as UTF-8.");
        }
        return Optional.empty();
    }

    public String name() {
        return name;
    }

    public String text() {
        return text;
    }

    Position at(int offset) {
        int found = Arrays.binarySearch(lineStarts, offset);
        int line = found >= 0 ? found : -found - 2;
        return new Position(this, line + 1, offset - lineStarts[line] + 1);
    }

    /** The text of a line, counted from 1; empty past the end. */
    String line(int number) {
        if (number > lineStarts.length) {
            return "";
        }
        return text.substring(
                lineStarts[number - 1], number < lineStarts.length ? lineStarts[number] - 1 : text.length());
    }
}
