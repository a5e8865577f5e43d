package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.util.function.Consumer;

/** Passes each non-empty line to a consumer, truncated to a length that can be displayed. */
public final class LineOutputStream extends OutputStream {
    private static final int MAX_LINE_BYTES = 16 << 10;

    private final Consumer<String> reader;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private volatile String last = "";

    public LineOutputStream(Consumer<String> reader) {
        this.reader = reader;
    }

    /** Returns the last complete line, or an empty string if there is none yet. */
    public String last() {
        return last;
    }

    @Override
    public void write(int next) {
        if (next == '\n' && line.size() > 0) {
            last = line.toString(UTF_8).replaceAll("\\p{Cc}", " ").strip();
            line.reset();
            reader.accept(last);
        } else if (next != '\n' && line.size() < MAX_LINE_BYTES) {
            line.write(next);
        }
    }
}
