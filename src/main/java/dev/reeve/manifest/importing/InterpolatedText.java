package dev.reeve.manifest.importing;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.text.Template;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Works with text in manifest syntax: {@code $$} is a dollar sign, and {@code reeve up} expands {@code ${NAME}}. The
 * source's variables are kept in this form, so that no secret is copied from the importer's environment.
 */
final class InterpolatedText {
    /** A dollar sign, or a variable with its name in the group. */
    static final Pattern PART = Pattern.compile("\\$\\$|\\$\\{(\\w+)[^}]*+}");

    private static final Pattern FOR_THE_SHELL = Pattern.compile("\\$\\$\\{?([A-Z][A-Z0-9_]*+)(?![a-z])");

    private InterpolatedText() {}

    static String literal(String text) {
        return text.replace("$", "$$");
    }

    static String variable(String name) {
        return "${" + name + "}";
    }

    /** Returns the variables that Reeve expands. */
    static List<String> variables(String text) {
        return names(PART, text);
    }

    /** Returns the variables that a shell expands. By convention, lower-case names are local to the script. */
    static List<String> shellVariables(String text) {
        return names(FOR_THE_SHELL, text);
    }

    private static List<String> names(Pattern pattern, String text) {
        Stream<MatchResult> found = pattern.matcher(text).results();
        return found.map(part -> part.group(1)).filter(Objects::nonNull).toList();
    }

    /** Expands the text as {@code reeve up} would with these variables. */
    static String resolve(String text, Map<String, String> variables) {
        try {
            return Template.expand(text, name -> Optional.ofNullable(variables.get(name)), _ -> {});
        } catch (InvalidValueException reportedByCheck) {
            return text;
        }
    }
}
