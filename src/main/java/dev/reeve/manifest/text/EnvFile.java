package dev.reeve.manifest.text;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Values;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Compose's grammar for {@code .env} and {@code env_file}. As in Compose, a name may be empty. */
public final class EnvFile {
    public enum Format {
        DEFAULT,
        /** A value is the rest of its line, with no quotes, comments or variables. */
        RAW,
        /** The same, but a line may begin with {@code export}, as in the files that come with a Procfile. */
        RAW_WITH_EXPORT
    }

    private static final String BLANK = "[ \\t\\x0B\\f\\r\\x85\\xA0]";
    private static final Pattern SPACE = Pattern.compile("\\p{IsWhite_Space}");
    private static final Pattern SKIPPED = Pattern.compile(SPACE + "++|#[^\\n]*+");
    private static final Pattern EXPORT = Pattern.compile("export(?=[ \\t\\f\\r\\n])" + BLANK + "*+");
    private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}_.\\[\\]\\t\\x0B\\f\\r\\x85\\xA0-]*+");
    private static final Pattern BLANKS = Pattern.compile(BLANK + "*+");
    private static final Pattern SEPARATOR = Pattern.compile("[=:]" + BLANK + "*+");
    private static final Pattern LINE_END = Pattern.compile("\\n|\\z");
    private static final Pattern COMMENT_OR_LINE_END = Pattern.compile(BLANK + "*+(?:#[^\\n]*+)?(?:\\n|\\z)");
    private static final Pattern REST_OF_LINE = Pattern.compile("[^\\n]*+");
    private static final Pattern DIGITS = Pattern.compile("\\d{0,3}");
    private static final String ESCAPES = "abfnrtv\"\\";
    private static final String ESCAPED = "\007\b\f\n\r\t\013\"\\";

    private final SourceFile file;
    private final String text;
    private final Function<String, Optional<String>> outer;
    private final Function<String, Optional<String>> earlier;
    private final Interpolation interpolation;
    private final Problems problems;
    private final Map<String, String> values = new LinkedHashMap<>();
    private int at;

    /** A variable is looked up in {@code outer}, then in this file's lines so far, then in {@code earlier}. */
    public EnvFile(
            SourceFile file,
            Function<String, Optional<String>> outer,
            Function<String, Optional<String>> earlier,
            Interpolation interpolation,
            Problems problems) {
        this.file = file;
        this.text = file.text();
        this.outer = outer;
        this.earlier = earlier;
        this.interpolation = interpolation;
        this.problems = problems;
    }

    public Map<String, String> read(Format format) {
        while (at < text.length() && !problems.isFull()) {
            if (take(SKIPPED) != null) {
                continue;
            }
            if (format != Format.RAW) {
                take(EXPORT);
            }
            if (format != Format.DEFAULT) {
                readRawLine();
            } else {
                readAssignment();
            }
        }
        return values;
    }

    private void readRawLine() {
        SourcePosition position = file.at(at);
        String line = restOfLine();
        String[] parts =
                line.substring(0, line.length() - (line.endsWith("\r") ? 1 : 0)).split("=", 2);
        if (parts[0].isEmpty() || parts[0].contains(" ") || parts[0].contains("\t")) {
            problems.error(
                    position, "With 'format: raw', a line is NAME=value, with no 'export' and no space in NAME.");
        } else if (parts.length == 1) {
            inherit(parts[0]);
        } else {
            assign(parts[0], parts[1], position);
        }
    }

    private void readAssignment() {
        SourcePosition position = file.at(at);
        String name = stripTrailing(requireNonNull(take(NAME)).group());
        take(BLANKS);
        if (take(LINE_END) != null) {
            inherit(name);
        } else if (take(SEPARATOR) == null) {
            reject(name.isEmpty() ? "Expected NAME=value." : "Expected '=' after the name " + Values.quote(name) + ".");
        } else {
            if (SPACE.matcher(name).find()) {
                problems.warn(position, "The name " + Values.quote(name) + " contains a tab or a no-break space.");
            }
            value().ifPresent(value -> assign(name, value, position));
        }
    }

    private void inherit(String name) {
        outer.apply(name).ifPresent(value -> values.put(name, value));
    }

    private void assign(String name, String value, SourcePosition position) {
        if (file.isLossy() && (name + value).indexOf('\uFFFD') >= 0) {
            problems.error(position, SourceFile.NOT_UTF_8);
        }
        values.put(name, value);
    }

    private Optional<String> value() {
        SourcePosition position = file.at(at);
        char first = at < text.length() ? text.charAt(at) : '\n';
        if (first == '"' || first == '\'') {
            return quoted(first, position)
                    .flatMap(value -> first == '"' ? expand(value, position) : Optional.of(value));
        }
        if (first == '#' && text.charAt(at - 1) == ' ') {
            String advice = "For an empty value, write \"\" before it.";
            problems.warn(position, "As in Compose, this is the value and not a comment. " + advice);
        }
        return expand(stripTrailing(restOfLine().split(" #", 2)[0]), position);
    }

    private Optional<String> quoted(char quote, SourcePosition position) {
        StringBuilder value = new StringBuilder();
        at++;
        while (at < text.length() && text.charAt(at) != quote) {
            char c = text.charAt(at++);
            value.append(c == '\\' && at < text.length() ? unescape(text.charAt(at++), quote) : String.valueOf(c));
        }
        if (at == text.length()) {
            problems.error(position, "This quote is never closed.");
            return Optional.empty();
        }
        at++;
        if (take(COMMENT_OR_LINE_END) == null) {
            problems.warn(
                    file.at(at), "The value ends at its closing quote. As in Compose, the rest is read as a new line.");
        }
        return Optional.of(value.toString());
    }

    private String unescape(char c, char quote) {
        if (quote == '\'') {
            return c == quote ? "'" : "\\" + c;
        }
        int known = ESCAPES.indexOf(c);
        if (known >= 0) {
            return ESCAPED.substring(known, known + 1);
        }
        if (c == '0') {
            String digits = requireNonNull(take(DIGITS)).group();
            return digits.matches("[0-3][0-7]{2}") ? Character.toString(Integer.parseInt(digits, 8)) : "\\" + digits;
        }
        return c == '$' ? "$$" : "\\" + c;
    }

    private Optional<String> expand(String value, SourcePosition position) {
        return interpolation.expand(value, position, this::lookUp);
    }

    private Optional<String> lookUp(String name) {
        return outer.apply(name).or(() -> Optional.ofNullable(values.get(name))).or(() -> earlier.apply(name));
    }

    /** {@link String#stripTrailing} would keep a no-break space. */
    private static String stripTrailing(String value) {
        Matcher space = SPACE.matcher(value);
        int end = value.length();
        while (end > 0 && space.region(end - 1, end).matches()) {
            end--;
        }
        return value.substring(0, end);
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
