package dev.reeve.manifest.importing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses one file as process-compose does. It expands variables before parsing, so they may appear where YAML allows no
 * braces. The same pass unescapes {@code \\} and {@code \/}. Its parser also accepts {@code \'}.
 */
record ProcessComposeYaml(ManifestDraft draft, SourceFile source) {
    private static final Pattern LITERAL = Pattern.compile("(?im)^ *+disable_env_expansion *+: *+(true|yes|on)\\b");
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{([^{}\\n]*+)}");
    private static final Pattern DOLLAR = Pattern.compile("\\$\\$|\\$\\{((?:[^{}]++|\\{[^{}]*+})*+)}|\\$");
    private static final Pattern PORTABLE = Pattern.compile("(?s)([A-Za-z_]\\w*+)(?:(?::[-=?+]|=)(.*))?");
    private static final Pattern PATH_ESCAPE = Pattern.compile("\\\\([\\\\/])");
    private static final Pattern QUOTE_ESCAPE = Pattern.compile("(?<!\\\\)((?:\\\\\\\\)*+)\\\\'");

    // Private-use characters, which temporarily replace those that YAML would reject.
    private static final String OPEN = "\uE000";
    private static final String CLOSE = "\uE001";
    private static final String BACKSLASH = "\uE002";

    /** Returns the document. Its values are {@link InterpolatedText}. */
    Optional<YamlNode.Mapping> parse() {
        boolean expands = !LITERAL.matcher(source.text()).find();
        String text = expands ? PATH_ESCAPE.matcher(source.text()).replaceAll("$1") : source.text();
        boolean parses = withText(text)
                .flatMap(plain -> YamlReader.read(plain, new Problems()))
                .isPresent();
        List<String> lines = List.of(text.split("\n", -1));
        return withText(parses ? text : masked(text))
                .flatMap(file -> draft.mapping(file, "The processes belong under 'processes:'."))
                .map(top -> (YamlNode.Mapping) top.mapScalars(value -> {
                    String written = parses ? value.text() : unmasked(value, lines);
                    String translated =
                            expands ? translate(written, value.position()) : InterpolatedText.literal(written);
                    return new YamlNode.Scalar(translated, value.bare(), value.position());
                }));
    }

    /** process-compose expands only the variables in braces, and treats all fallback operators alike. */
    private String translate(String text, SourcePosition position) {
        return DOLLAR.matcher(text).replaceAll(part -> {
            if (part.group(1) == null) {
                return Matcher.quoteReplacement("$$");
            }
            Matcher variable = PORTABLE.matcher(part.group(1));
            if (!variable.matches()) {
                draft.changed(
                        position, part.group(), "Reeve has no such operator, so only a command's shell expands it.");
                return Matcher.quoteReplacement(InterpolatedText.literal(part.group()));
            }
            String fallback = variable.group(2) == null ? "" : ":-" + translate(variable.group(2), position);
            return Matcher.quoteReplacement(InterpolatedText.variable(variable.group(1) + fallback));
        });
    }

    private static String masked(String text) {
        return QUOTE_ESCAPE
                .matcher(VARIABLE.matcher(text).replaceAll("\\$" + OPEN + "$1" + CLOSE))
                .replaceAll("$1" + BACKSLASH + "'");
    }

    private static String unmasked(YamlNode.Scalar value, List<String> lines) {
        boolean doubleQuoted = lines.get(value.position().line() - 1)
                .matches(".{" + (value.position().column() - 1) + "}([&!]\\S+ +)*\".*");
        return value.text().replace(OPEN, "{").replace(CLOSE, "}").replace(BACKSLASH, doubleQuoted ? "" : "\\");
    }

    private Optional<SourceFile> withText(String text) {
        return SourceFile.decode(source.name(), text.getBytes(UTF_8), draft.problems());
    }
}
