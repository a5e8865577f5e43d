package dev.reeve.cli;

import dev.reeve.api.TerminalText;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.core.lifecycle.InstanceId;
import java.util.HashMap;
import java.util.Map;

/** Removes terminal escape sequences from log lines, even those that span two pieces of a line. */
final class LineFilter {
    private static final int MAX_HELD_CHARACTERS = 4096;

    private record Stream(InstanceId source, LogEntry.Channel channel) {}

    /** The incomplete sequence at the end of each stream's last piece. */
    private final Map<Stream, String> held = new HashMap<>();

    private boolean coloured;

    String text(LogEntry.Line line) {
        Stream stream = new Stream(line.source(), line.channel());
        String before = held.isEmpty() ? null : held.remove(stream);
        String text = before != null && line.continued() ? before + line.text() : line.text();
        if (line.end() == LogEntry.Break.PIECE) {
            int cut = TerminalText.incompleteSequenceStart(text);
            if (cut < text.length() && text.length() - cut <= MAX_HELD_CHARACTERS) {
                held.put(stream, text.substring(cut));
                text = text.substring(0, cut);
            }
        }
        String safe = TerminalText.colouredPart(text);
        coloured = TerminalText.endsColoured(safe, coloured);
        return safe;
    }

    /** Ends the line on the screen, so that its colour does not reach the next one. */
    String newline() {
        String end = coloured ? TerminalText.RESET + "\n" : "\n";
        coloured = false;
        return end;
    }
}
