package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Standard error where that is journald's stream, which takes each line's level from a prefix. */
public final class JournaldStream extends OutputStream {
    private static final int MAX_LINE_BYTES = 32 << 10;

    /** The first word of a line of the log, or the label of a complaint, which may follow a place in a file. */
    private static final Pattern LABEL = Pattern.compile("(ERROR|WARN|INFO|DEBUG) |(?:.*?:\\d+: )?(error:|warning:) ");

    private static final Map<String, String> LEVELS =
            Map.of("ERROR", "<3>", "error:", "<3>", "WARN", "<4>", "warning:", "<4>", "INFO", "<6>", "DEBUG", "<7>");

    private final OutputStream stream;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    /** A line without a level, such as one of a stack trace, has that of the line before. */
    private String level = "<6>";

    private JournaldStream(OutputStream stream) {
        this.stream = stream;
    }

    /** Returns what to write to in place of {@code standardError}. Call it before anything is logged. */
    public static OutputStream adopt(OutputStream standardError) {
        if (!isStandardError()) {
            return standardError;
        }
        JournaldStream journal = new JournaldStream(standardError);
        System.setProperty("org.slf4j.simpleLogger.showDateTime", "false");
        System.setErr(new PrintStream(journal, false, UTF_8));
        return journal;
    }

    /** The variable is inherited by programs whose output has long been led elsewhere. */
    private static boolean isStandardError() {
        String named = System.getenv("JOURNAL_STREAM");
        try {
            Path own = Path.of("/proc/self/fd/2");
            return named != null
                    && named.equals(Files.getAttribute(own, "unix:dev") + ":" + Files.getAttribute(own, "unix:ino"));
        } catch (IOException closed) {
            return false;
        }
    }

    @Override
    public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
        for (int i = offset; i < offset + length; i++) {
            write(bytes[i]);
        }
    }

    @Override
    public synchronized void write(int value) throws IOException {
        if (value != '\n') {
            line.write(value);
        }
        if (value == '\n' || line.size() >= MAX_LINE_BYTES) {
            String text = line.toString(ISO_8859_1);
            line.reset();
            Matcher label = LABEL.matcher(text);
            if (label.lookingAt()) {
                level = LEVELS.getOrDefault(requireNonNullElse(label.group(1), label.group(2)), level);
            }
            stream.write((level + text + "\n").getBytes(ISO_8859_1));
        }
    }
}
