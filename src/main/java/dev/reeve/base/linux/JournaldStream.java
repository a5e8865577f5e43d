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

/** Wraps standard error when it is connected to journald, and adds journald's level prefix to each line. */
public final class JournaldStream extends OutputStream {
    private static final int MAX_LINE_BYTES = 32 << 10;

    /** Matches the level of a log line, or the label of an error or warning, which may follow a file position. */
    private static final Pattern LABEL = Pattern.compile("(ERROR|WARN|INFO|DEBUG) |(?:.*?:\\d+: )?(error:|warning:) ");

    private static final Map<String, String> LEVELS =
            Map.of("ERROR", "<3>", "error:", "<3>", "WARN", "<4>", "warning:", "<4>", "INFO", "<6>", "DEBUG", "<7>");

    private final OutputStream stream;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    /** A line without a level, such as part of a stack trace, gets the level of the previous line. */
    private String level = "<6>";

    private JournaldStream(OutputStream stream) {
        this.stream = stream;
    }

    /** Returns the stream to use instead of {@code standardError}. Call it before anything is logged. */
    public static OutputStream wrapIfConnected(OutputStream standardError) {
        if (!isStandardError()) {
            return standardError;
        }
        JournaldStream journal = new JournaldStream(standardError);
        System.setProperty("org.slf4j.simpleLogger.showDateTime", "false");
        System.setErr(new PrintStream(journal, false, UTF_8));
        return journal;
    }

    /** Compares the device and inode, because programs with redirected output also inherit the variable. */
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
