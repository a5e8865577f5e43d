package dev.reeve.manifest.text;

import dev.reeve.manifest.spec.InvalidValueException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Expands {@code $NAME} and {@code ${NAME}} with its operators in one piece of text, as Compose does. */
final class Template {
    private static final int MAX_NESTING = 20;
    private static final int MAX_LENGTH = 1 << 20;
    private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*");
    private static final Pattern OPERATOR = Pattern.compile("}|:?[-?+]");

    private final String text;
    private final Function<String, Optional<String>> variables;
    private final Consumer<String> unset;
    private int at;

    private Template(String text, Function<String, Optional<String>> variables, Consumer<String> unset) {
        this.text = text;
        this.variables = variables;
        this.unset = unset;
    }

    /** Tells {@code unset} of each variable that was taken as empty. Throws {@link InvalidValueException}. */
    static String expand(String text, Function<String, Optional<String>> variables, Consumer<String> unset) {
        return text.indexOf('$') < 0 ? text : new Template(text, variables, unset).run(0, true);
    }

    /** Reads to the end, or inside a variable to its closing brace. A branch that is not {@code used} has no effect. */
    private String run(int depth, boolean used) {
        if (depth > MAX_NESTING) {
            throw new InvalidValueException(
                    "Variables are nested deeper than the limit of " + MAX_NESTING + " levels.");
        }
        StringBuilder result = new StringBuilder();
        int openBraces = 0;
        while (at < text.length()) {
            char c = text.charAt(at++);
            if (c == '}' && depth > 0 && openBraces == 0) {
                return result.toString();
            }
            openBraces += c == '{' ? 1 : c == '}' ? -1 : 0;
            result.append(c == '$' ? afterDollar(depth, used) : String.valueOf(c));
            if (result.length() > MAX_LENGTH) {
                throw new InvalidValueException("With its variables expanded, this value passes the limit of 1 MB.");
            }
        }
        if (depth > 0) {
            throw malformed();
        }
        return result.toString();
    }

    private String afterDollar(int depth, boolean used) {
        if (text.startsWith("$", at)) {
            at++;
            return "$";
        }
        if (!text.startsWith("{", at)) {
            return take(NAME).map(name -> plain(name, used)).orElse("$");
        }
        at++;
        String name = take(NAME).orElseThrow(Template::malformed);
        String operator = take(OPERATOR).orElseThrow(Template::malformed);
        if (operator.equals("}")) {
            return plain(name, used);
        }
        Optional<String> value = lookUp(name, used).filter(found -> !operator.startsWith(":") || !found.isEmpty());
        if (operator.endsWith("+")) {
            String alternative = run(depth + 1, used && value.isPresent());
            return value.isPresent() ? alternative : "";
        }
        String fallback = run(depth + 1, used && value.isEmpty());
        if (operator.endsWith("?") && used && value.isEmpty()) {
            throw new InvalidValueException(
                    "The variable " + name + " is required" + (fallback.isEmpty() ? "." : ": " + fallback));
        }
        return value.orElse(fallback);
    }

    private String plain(String name, boolean used) {
        Optional<String> value = lookUp(name, used);
        if (value.isEmpty() && used) {
            unset.accept(name);
        }
        return value.orElse("");
    }

    private Optional<String> lookUp(String name, boolean used) {
        return used ? variables.apply(name) : Optional.empty();
    }

    private Optional<String> take(Pattern pattern) {
        Matcher matcher = pattern.matcher(text).region(at, text.length());
        if (!matcher.lookingAt()) {
            return Optional.empty();
        }
        at = matcher.end();
        return Optional.of(matcher.group());
    }

    private static InvalidValueException malformed() {
        return new InvalidValueException("Malformed '${'. Write ${NAME} or ${NAME:-default}, or $$ for a dollar sign.");
    }
}
