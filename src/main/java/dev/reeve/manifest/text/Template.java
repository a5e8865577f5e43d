package dev.reeve.manifest.text;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Expands {@code $NAME} and {@code ${NAME}} with its operators in one piece of text, as Compose does. */
public final class Template {
    private static final int MAX_NESTING = 20;
    private static final int MAX_LENGTH = 1 << 20;
    private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*");
    private static final Pattern OPERATOR = Pattern.compile("}|:?[-?+]");

    private final String text;
    private final Function<String, Optional<String>> variables;
    private final Consumer<String> unset;
    private final int depth;
    private int at;

    private Template(String text, Function<String, Optional<String>> variables, Consumer<String> unset, int depth) {
        this.text = text;
        this.variables = variables;
        this.unset = unset;
        this.depth = depth;
    }

    /** Calls {@code unset} for each variable that is not set and expands to nothing. Throws {@link InvalidValueException}. */
    public static String expand(String text, Function<String, Optional<String>> variables, Consumer<String> unset) {
        return text.indexOf('$') < 0 ? text : new Template(text, variables, unset, 0).run();
    }

    private String run() {
        Values.rejectIf(
                depth > MAX_NESTING, "Variables are nested deeper than the limit of " + MAX_NESTING + " levels.");
        StringBuilder result = new StringBuilder();
        while (at < text.length()) {
            char c = text.charAt(at++);
            result.append(c == '$' ? afterDollar() : String.valueOf(c));
            Values.rejectIf(
                    result.length() > MAX_LENGTH, "With its variables expanded, this value exceeds the limit of 1 MB.");
        }
        return result.toString();
    }

    private String afterDollar() {
        if (text.startsWith("$", at)) {
            at++;
            return "$";
        }
        if (!text.startsWith("{", at)) {
            return take(NAME).map(this::plain).orElse("$");
        }
        at++;
        String name = take(NAME).orElseThrow(Template::malformed);
        String operator = take(OPERATOR).orElseThrow(Template::malformed);
        if (operator.equals("}")) {
            return plain(name);
        }
        // An operand that is not needed is not expanded, so it neither fails nor warns.
        Template operand = new Template(takeOperand(), variables, unset, depth + 1);
        Optional<String> value = variables.apply(name).filter(found -> !operator.startsWith(":") || !found.isEmpty());
        if (operator.endsWith("+")) {
            return value.isPresent() ? operand.run() : "";
        }
        if (operator.endsWith("?") && value.isEmpty()) {
            String reason = operand.run();
            throw new InvalidValueException(
                    "The variable " + name + " is required" + (reason.isEmpty() ? "." : ": " + reason));
        }
        return value.orElseGet(operand::run);
    }

    /**
     * Reads up to the brace that closes the variable, or else to the last closing brace of the line. Compose does not
     * count the character after an opening brace, and files that it accepts rely on where that ends an operand.
     */
    private String takeOperand() {
        int open = 1;
        int close = -1;
        boolean counts = true;
        for (int i = at; open > 0 && i < text.length() && text.charAt(i) != '\n'; i++) {
            char c = text.charAt(i);
            if (c == '}') {
                close = i;
            }
            if (counts) {
                open += c == '{' ? 1 : c == '}' ? -1 : 0;
            }
            counts = !counts || c != '{';
        }
        if (close < 0) {
            throw text.indexOf('}', at) < 0
                    ? malformed()
                    : new InvalidValueException("A '${' must be closed on the line where it begins.");
        }
        String operand = text.substring(at, close);
        at = close + 1;
        return operand;
    }

    private String plain(String name) {
        Optional<String> value = variables.apply(name);
        if (value.isEmpty()) {
            unset.accept(name);
        }
        return value.orElse("");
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
