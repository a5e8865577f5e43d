package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The two ways in which supervisord splits a value. Both take {@link InterpolatedText} text, and throw {@link InvalidValueException}. */
final class Shlex {
    private static final String QUOTED = "'([^']*+)'|\"((?:[^\"\\\\]++|\\\\.)*+)\"";
    private static final Pattern PIECE =
            Pattern.compile("(?s)" + QUOTED + "|\\\\(.)|([^ \\t\\n'\"\\\\]++)|[ \\t\\n]++");
    private static final Pattern ASSIGNMENT = Pattern.compile(
            "(?s)\\s*+([^\\s=,'\"]++)\\s*+=\\s*+(?:" + QUOTED + "|([^\\s,;'\"]++))\\s*+(?:[,;]\\s*+|$)");

    private Shlex() {}

    /** Returns a command that can be split. */
    static String checked(String command) {
        List<String> _ = words(command);
        return command;
    }

    static List<String> words(String command) {
        List<String> words = new ArrayList<>();
        Matcher piece = PIECE.matcher(command);
        boolean inWord = false;
        for (int at = 0; at < command.length(); at = piece.end()) {
            if (!piece.region(at, command.length()).lookingAt()) {
                throw new InvalidValueException(
                        command.charAt(at) == '\\'
                                ? "It ends in a backslash. To continue a value, indent the next line."
                                : "The quote " + command.charAt(at)
                                        + " is never closed. A ';' or '#' after a space begins a comment, even within quotes.");
            }
            String text = piece.group(2) != null
                    ? piece.group(2).replaceAll("\\\\([\"\\\\])", "$1")
                    : Stream.of(1, 3, 4)
                            .flatMap(group -> Stream.ofNullable(piece.group(group)))
                            .findFirst()
                            .orElse(null);
            if (text != null) {
                words.add(inWord ? words.removeLast() + text : text);
            }
            inWord = text != null;
        }
        if (words.isEmpty()) {
            throw new InvalidValueException("The command is empty.");
        }
        return words;
    }

    /** Of {@code A=1,B="2,3"}. A backslash escapes nothing but a quote. */
    static Map<String, String> assignments(String text) {
        Map<String, String> values = new LinkedHashMap<>();
        Matcher pair = ASSIGNMENT.matcher(text);
        for (int at = 0; at < text.length(); at = pair.end()) {
            if (!pair.region(at, text.length()).lookingAt()) {
                throw new InvalidValueException("Expected NAME=\"value\", with a comma between two of them.");
            }
            values.put(
                    pair.group(1),
                    pair.group(3) != null
                            ? pair.group(3).replace("\\\"", "\"")
                            : requireNonNullElse(pair.group(2), "") + requireNonNullElse(pair.group(4), ""));
        }
        return values;
    }
}
