package dev.reeve.manifest.text;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A position without its file's text. {@code excerpt} is the line and a caret, cut to fit a terminal. */
public record SourceLocation(String file, int line, int column, String excerpt) {
    private static final Pattern PROXY_LOGIN =
            Pattern.compile("(?i)proxy['\"]?[:=] {0,80}+['\"]?(?:\\w{1,10}://)?+[^:\\s]{0,200}+:(\\S{1,1000})@");
    private static final int CONTEXT_COLUMNS = 70;

    static SourceLocation of(SourcePosition position) {
        return new SourceLocation(position.file().name(), position.line(), position.column(), excerpt(position));
    }

    private static String excerpt(SourcePosition position) {
        String line = withoutPassword(position.file().line(position.line()));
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

    /** An excerpt may end up in a log. The stars keep the columns. */
    private static String withoutPassword(String line) {
        Matcher login = PROXY_LOGIN.matcher(line);
        if (!login.find()) {
            return line;
        }
        return line.substring(0, login.start(1)) + "*".repeat(login.group(1).length()) + line.substring(login.end(1));
    }
}
