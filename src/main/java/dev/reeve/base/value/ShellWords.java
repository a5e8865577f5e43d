package dev.reeve.base.value;

import dev.reeve.base.error.InvalidValueException;
import java.util.ArrayList;
import java.util.List;

/** Splits a command line into words without expanding anything, and quotes words for a shell. */
public final class ShellWords {
    private ShellWords() {}

    /** Returns the text as one shell word, quoted only if necessary. Some shells expand a leading '=' or '%'. */
    public static String quote(String word) {
        return word.matches("(?![=%])[\\w./:=,@%+-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    /** Splits as Compose does: outside single quotes, a backslash escapes any character. */
    public static List<String> split(String text) {
        return split(text, false);
    }

    /** Splits as Python's {@code shlex} does: within double quotes, a backslash escapes only a quote or a backslash. */
    public static List<String> splitPosix(String text) {
        return split(text, true);
    }

    private static List<String> split(String text, boolean posix) {
        List<String> words = new ArrayList<>();
        StringBuilder word = new StringBuilder();
        boolean inWord = false;
        char quote = 0;
        int next = 0;
        while (next < text.length()) {
            char c = text.charAt(next++);
            boolean escapes = c == '\\' && quote != '\'' && next < text.length();
            if (escapes && (!posix || quote == 0 || "\"\\".indexOf(text.charAt(next)) >= 0)) {
                word.append(text.charAt(next++));
                inWord = true;
            } else if (c == quote) {
                quote = 0;
            } else if (quote == 0 && (c == '\'' || c == '"')) {
                quote = c;
                inWord = true;
            } else if (quote != 0 || " \t\r\n".indexOf(c) < 0) {
                word.append(c);
                inWord = true;
            } else if (inWord) {
                words.add(word.toString());
                word.setLength(0);
                inWord = false;
            }
        }
        if (quote != 0) {
            throw new InvalidValueException("The quote " + quote + " is never closed.");
        }
        if (inWord) {
            words.add(word.toString());
        }
        return words;
    }
}
