package dev.reeve.manifest.text;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Values;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Compose's grammar for {@code .env} and {@code env_file}. */
public final class EnvFile {
    private static final Pattern SKIPPED = Pattern.compile("\\s++|#[^\\n]*+");
    private static final Pattern KEY = Pattern.compile("(?:export[ \\t]++)?([\\p{L}\\p{N}_.\\[\\]-]++)[ \\t]*+");
    private static final Pattern SEPARATOR = Pattern.compile("[=:][ \\t]*+");
    private static final Pattern LINE_END = Pattern.compile("[ \\t]*+(?:#[^\\n]*+)?(?:\\n|\\z)");
    private static final Pattern REST_OF_LINE = Pattern.compile("[^\\n]*+");
    private static final Pattern COMMENT = Pattern.compile("[ \\t]#");
    private static final String ESCAPES = "abfnrtv\"\\";
    private static final String ESCAPED = "\007\b\f\n\r\t\013\"\\";

    private final SourceFile file;
    private final String text;
    private final Map<String, String> outer;
    private final Map<String, String> earlier;
    private final Interpolation interpolation;
    private final Problems problems;
    private final Map<String, String> values = new LinkedHashMap<>();
    private int at;

    /** A variable is looked up in {@code outer}, then in this file's lines so far, then in {@code earlier}. */
    public EnvFile(
            SourceFile file,
            Map<String, String> outer,
            Map<String, String> earlier,
            Interpolation interpolation,
            Problems problems) {
        this.file = file;
        this.text = file.text();
        this.outer = outer;
        this.earlier = earlier;
        this.interpolation = interpolation;
        this.problems = problems;
    }

    /** With {@code raw}, a value is the rest of its line, with no quotes, comments or variables. */
    public Map<String, String> read(boolean raw) {
        while (at < text.length() && !problems.isFull()) {
            if (take(SKIPPED) == null) {
                readAssignment(raw);
            }
        }
        return values;
    }

    private void readAssignment(boolean raw) {
        Matcher key = take(KEY);
        if (key == null) {
            reject("Expected NAME=value.");
            return;
        }
        String name = key.group(1);
        if (take(LINE_END) != null) {
            Optional.ofNullable(outer.get(name)).ifPresent(value -> values.put(name, value));
        } else if (take(SEPARATOR) == null) {
            reject("Expected '=' after the name " + Values.quote(name) + ".");
        } else if (raw) {
            at = key.end() + 1;
            values.put(name, restOfLine());
        } else {
            value().ifPresent(value -> values.put(name, value));
        }
    }

    private Optional<String> value() {
        Position position = file.at(at);
        char quote = at < text.length() ? text.charAt(at) : '\n';
        if (quote != '"' && quote != '\'') {
            return expand(COMMENT.split(restOfLine(), 2)[0].strip(), position);
        }
        StringBuilder value = new StringBuilder();
        for (at++; at < text.length() && text.charAt(at) != quote; at++) {
            if (text.charAt(at) == '\\' && at + 1 < text.length()) {
                value.append(unescape(text.charAt(++at), quote));
            } else {
                value.append(text.charAt(at));
            }
        }
        if (at == text.length()) {
            problems.error(position, "This quote is never closed.");
            return Optional.empty();
        }
        at++;
        if (take(LINE_END) == null) {
            reject("Unexpected text after the closing quote.");
        }
        return quote == '"' ? expand(value.toString(), position) : Optional.of(value.toString());
    }

    private static String unescape(char c, char quote) {
        if (quote == '\'') {
            return c == quote ? "'" : "\\" + c;
        }
        int known = ESCAPES.indexOf(c);
        if (known >= 0) {
            return ESCAPED.substring(known, known + 1);
        }
        return c == '$' ? "$$" : "\\" + c;
    }

    private Optional<String> expand(String value, Position position) {
        return interpolation.expand(
                value,
                position,
                name -> Optional.ofNullable(outer.get(name))
                        .or(() -> Optional.ofNullable(values.get(name)))
                        .or(() -> Optional.ofNullable(earlier.get(name))));
    }

    private void reject(String message) {
        problems.error(file.at(at), message);
        restOfLine();
    }

    private String restOfLine() {
        return requireNonNull(take(REST_OF_LINE)).group();
    }

    private @Nullable Matcher take(Pattern pattern) {
        Matcher matcher = pattern.matcher(text).region(at, text.length());
        if (!matcher.lookingAt()) {
            return null;
        }
        at = matcher.end();
        return matcher;
    }
}
