package dev.reeve.manifest.text;

import dev.reeve.manifest.spec.Values;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A mistake in what the user wrote, or a warning about it. */
public record Problem(
        Severity severity, String message, @Nullable Position position) {
    private static final int CONTEXT_COLUMNS = 70;

    public enum Severity {
        ERROR,
        WARNING
    }

    /** The offending line and a caret under the spot, cut to fit a terminal; empty without a position. */
    public String excerpt() {
        if (position == null) {
            return "";
        }
        String line = position.file().line(position.line());
        int spot = Math.min(position.column() - 1, line.length());
        int from = Math.max(0, spot - CONTEXT_COLUMNS);
        int to = Math.min(line.length(), spot + CONTEXT_COLUMNS);
        String before = from > 0 ? "…" : "";
        String shown = before + line.substring(from, to) + (to < line.length() ? "…" : "");
        String margin = String.format(Locale.ROOT, "%5d", position.line());
        return margin + " | " + shown.replace('\t', '→').replaceAll("\\p{Cc}", "?") + "\n" + " ".repeat(margin.length())
                + " | " + " ".repeat(before.length() + spot - from) + "^";
    }

    @Override
    public String toString() {
        String headline = Values.name(severity) + ": " + message;
        return position == null ? headline : position + ": " + headline + "\n" + excerpt();
    }
}
