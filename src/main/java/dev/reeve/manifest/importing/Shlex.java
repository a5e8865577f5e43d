package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ShellWords;
import dev.reeve.base.value.Values;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits {@link InterpolatedText} as supervisord does. Both forms throw {@link InvalidValueException}. */
final class Shlex {
    private static final String QUOTED = "'([^']*+)'|\"((?:[^\"\\\\]++|\\\\.)*+)\"";
    private static final Pattern FINAL_ESCAPE = Pattern.compile("(?<!\\\\)(?:\\\\\\\\)*+\\\\\\z");
    private static final Pattern ASSIGNMENT = Pattern.compile(
            "(?s)\\s*+([^\\s=,'\"]++)\\s*+=\\s*+(?:" + QUOTED + "|([^\\s,;'\"]++))\\s*+(?:[,;]\\s*+|$)");

    private Shlex() {}

    /** Returns the command, after checking that it can be split. */
    static String checked(String command) {
        List<String> _ = words(command);
        return command;
    }

    static List<String> words(String command) {
        List<String> words;
        try {
            words = ShellWords.splitPosix(command);
        } catch (InvalidValueException unclosed) {
            throw new InvalidValueException(
                    unclosed.getMessage() + " A ';' or '#' after a space begins a comment, even within quotes.");
        }
        boolean escapesEnd = FINAL_ESCAPE.matcher(command).find();
        Values.rejectIf(escapesEnd, "It ends in a backslash. To continue a value, indent the next line.");
        Values.rejectIf(words.isEmpty(), "The command is empty.");
        return words;
    }

    /** Parses {@code A=1,B="2,3"}. A backslash escapes only a quote. */
    static Map<String, String> assignments(String text) {
        Map<String, String> values = new LinkedHashMap<>();
        Matcher pair = ASSIGNMENT.matcher(text);
        for (int at = 0; at < text.length(); at = pair.end()) {
            boolean found = pair.region(at, text.length()).lookingAt();
            Values.rejectIf(!found, "Expected NAME=\"value\", with a comma between two of them.");
            String literal = requireNonNullElse(pair.group(2), "") + requireNonNullElse(pair.group(4), "");
            values.put(
                    pair.group(1),
                    pair.group(3) == null ? literal : pair.group(3).replace("\\\"", "\""));
        }
        return values;
    }
}
