package dev.reeve.manifest.importing;

import dev.reeve.manifest.text.Interpolation;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Text as a manifest holds it: {@code $$} is a dollar sign, and {@code ${NAME}} is filled in by {@code reeve up}. The
 * source's variables are carried over in this form, so that no secret is copied out of the importer's environment.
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

    /** Those that Reeve fills in. */
    static List<String> variables(String text) {
        return PART.matcher(text)
                .results()
                .flatMap(part -> Stream.ofNullable(part.group(1)))
                .toList();
    }

    /** Those that are left to a shell. By custom, a name in lower case is the script's own. */
    static List<String> shellVariables(String text) {
        return FOR_THE_SHELL
                .matcher(text)
                .results()
                .map(found -> found.group(1))
                .toList();
    }

    /** As {@code reeve up} would read it with these variables. */
    static String resolve(String text, SourcePosition at, Map<String, String> variables) {
        return new Interpolation(new Problems()).apply(new YamlNode.Scalar(text, at), variables)
                        instanceof YamlNode.Scalar resolved
                ? resolved.text()
                : text;
    }
}
