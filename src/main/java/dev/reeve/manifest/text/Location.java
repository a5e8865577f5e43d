package dev.reeve.manifest.text;

import java.util.Locale;

/**
 * A {@link Position} as it is shown, without the text of its file.
 *
 * @param excerpt the line and a caret under the spot, cut to fit a terminal
 */
public record Location(String file, int line, int column, String excerpt) {
    private static final int CONTEXT_COLUMNS = 70;

    static Location of(Position position) {
        return new Location(position.file().name(), position.line(), position.column(), excerpt(position));
    }

    private static String excerpt(Position position) {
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
        return file + ":" + line + ":" + column;
    }
}
