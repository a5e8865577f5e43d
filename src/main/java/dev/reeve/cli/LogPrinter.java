package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.LogRecord;
import dev.reeve.api.TerminalText;
import dev.reeve.api.TextStyle;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.json.Json;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import java.io.OutputStream;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes log entries to the caller's stdout. Only the raw format passes terminal escapes through. */
final class LogPrinter implements StreamSink<LogEntry> {
    private static final List<String> COLOURS = List.of("36", "33", "32", "35", "34", "96", "93", "92", "95", "94");
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSXXX", Locale.ROOT);

    enum Format {
        NAMED,
        RAW,
        JSON
    }

    private final Console console;
    private final OutputStream out;
    private final Format format;
    private final @Nullable DateTimeFormatter time;
    private final int width;
    private final Map<InstanceId, byte[]> prefixes = new HashMap<>();
    private final LineFilter filter = new LineFilter();

    /** The piece last written, while its line is open on the screen. */
    private LogEntry.@Nullable Line open;

    /** {@code expected} sets the width of the names, and their colours. */
    LogPrinter(CommandEnvironment context, Format format, boolean timestamps, List<InstanceId> expected) {
        this.console = context.console();
        this.out = console.stream();
        this.format = format;
        this.time = timestamps ? TIME.withZone(context.zone()) : null;
        this.width = expected.stream()
                .mapToInt(id -> LogRecord.label(id).length())
                .max()
                .orElse(0);
        expected.forEach(this::prefix);
    }

    @Override
    public void accept(LogEntry entry) throws IOException {
        if (format == Format.JSON) {
            out.write((TerminalText.json(Json.write(LogRecord.of(entry))) + "\n").getBytes(UTF_8));
            return;
        }
        switch (entry) {
            case LogEntry.Gap gap -> console.warn(LogRecord.label(gap.source()) + ": " + gap.describe());
            case LogEntry.Line line
            when format == Format.RAW -> {
                out.write(line.bytes());
                if (line.end() == LogEntry.Break.NEWLINE) {
                    out.write('\n');
                }
            }
            case LogEntry.Line line -> writeNamed(line);
        }
    }

    /** The pieces of a line are joined again, unless another line came between them. */
    private void writeNamed(LogEntry.Line line) throws IOException {
        boolean resumes = open != null
                && line.continued()
                && open.source().equals(line.source())
                && open.channel() == line.channel();
        if (open != null && !resumes) {
            out.write(filter.newline().getBytes(UTF_8));
        }
        if (!resumes) {
            out.write(prefix(line.source()));
            if (time != null) {
                out.write((time.format(line.time()) + " ").getBytes(UTF_8));
            }
        }
        out.write(filter.text(line).getBytes(UTF_8));
        open = line.end() == LogEntry.Break.PIECE ? line : null;
        if (open == null) {
            out.write(filter.newline().getBytes(UTF_8));
        }
    }

    private byte[] prefix(InstanceId source) {
        return prefixes.computeIfAbsent(source, _ -> {
            String colour = COLOURS.get(prefixes.size() % COLOURS.size());
            String label = TextStyle.pad(TerminalText.line(LogRecord.label(source)), width);
            return (console.outStyle().paint(colour, label + " |") + " ").getBytes(UTF_8);
        });
    }

    @Override
    public void caughtUp() throws IOException {
        out.flush();
    }
}
