package dev.reeve.manifest.importing;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Evaluates the subset of Go templates used with {@code vars}: .NAME, literals, or, and, not, eq, ne, if and else. */
final class GoTemplate {
    private static final String STRING = "\"(?:[^\"\\\\]++|\\\\[\"\\\\])*+\"|`[^`]*+`";
    private static final Pattern ACTION =
            Pattern.compile("(?s)\\{\\{(-\\s)?((?:" + STRING + "|(?!\\s-}}|}}).)*+)(\\s-)?}}");
    private static final Pattern WORD = Pattern.compile(STRING + "|\\S+");
    private static final Value MISSING = new Value("<no value>", false);

    /** {@code text} is {@link InterpolatedText}. */
    record Value(String text, boolean truth) {
        static Value of(String text, boolean bare) {
            return new Value(text, !text.isEmpty() && !(bare && text.matches("false|False|FALSE|0")));
        }
    }

    /** An open {@code if}: whether the current branch is active, and whether any branch has been. */
    private record Conditional(boolean active, boolean taken) {}

    private final Map<String, Value> variables;
    private final UnaryOperator<String> resolve;
    private final List<Conditional> conditionals = new ArrayList<>();

    private GoTemplate(Map<String, Value> variables, UnaryOperator<String> resolve) {
        this.variables = variables;
        this.resolve = resolve;
    }

    /** {@code resolve} expands variables that a condition depends on. Throws {@link InvalidValueException}. */
    static String render(String text, Map<String, Value> variables, UnaryOperator<String> resolve) {
        return new GoTemplate(variables, resolve).run(text);
    }

    private String run(String text) {
        StringBuilder result = new StringBuilder();
        Matcher action = ACTION.matcher(text);
        String rest = text;
        while (action.reset(rest).find()) {
            String before = rest.substring(0, action.start());
            emit(action.group(1) == null ? before : before.stripTrailing(), result);
            emit(perform(action.group(2).strip()), result);
            rest = action.group(3) == null
                    ? rest.substring(action.end())
                    : rest.substring(action.end()).stripLeading();
        }
        Values.rejectIf(!conditionals.isEmpty(), "{{if}} has no {{end}}");
        return result + rest;
    }

    private void emit(String text, StringBuilder result) {
        if (conditionals.stream().allMatch(Conditional::active)) {
            result.append(text);
        }
    }

    private String perform(String action) {
        List<String> words =
                WORD.matcher(action).results().map(word -> word.group()).toList();
        String verb = words.isEmpty() ? "" : words.getFirst();
        if (verb.equals("if")) {
            boolean active = isTrue(evaluate(words.subList(1, words.size())));
            conditionals.add(new Conditional(active, active));
        } else if (verb.equals("else") && !conditionals.isEmpty()) {
            boolean taken = conditionals.removeLast().taken();
            boolean active = !taken && (words.size() == 1 || isTrue(evaluate(words.subList(2, words.size()))));
            conditionals.add(new Conditional(active, taken || active));
        } else if (verb.equals("end") && !conditionals.isEmpty()) {
            conditionals.removeLast();
        } else if (!action.startsWith("/*")) {
            return evaluate(words).text();
        }
        return "";
    }

    private Value evaluate(List<String> words) {
        if (words.size() < 2) {
            return operand(String.join("", words));
        }
        List<Value> values = words.stream().skip(1).map(this::operand).toList();
        return switch (words.getFirst()) {
            case "or" -> values.stream().filter(this::isTrue).findFirst().orElse(values.getLast());
            case "and" ->
                values.stream().filter(value -> !isTrue(value)).findFirst().orElse(values.getLast());
            case "not" -> Value.of(String.valueOf(!isTrue(values.getFirst())), true);
            case "eq", "ne" -> {
                String first = resolve.apply(values.getFirst().text());
                boolean equal = values.stream()
                        .skip(1)
                        .anyMatch(value -> resolve.apply(value.text()).equals(first));
                yield Value.of(String.valueOf(equal == words.getFirst().equals("eq")), true);
            }
            default -> throw unknown(words.getFirst());
        };
    }

    private boolean isTrue(Value value) {
        return value.truth()
                && (InterpolatedText.variables(value.text()).isEmpty()
                        || Value.of(resolve.apply(value.text()), true).truth());
    }

    private Value operand(String word) {
        if (word.matches("\\.\\w+")) {
            return variables.getOrDefault(word.substring(1), MISSING);
        }
        if (word.matches(STRING)) {
            String inner = word.substring(1, word.length() - 1);
            return Value.of(word.startsWith("`") ? inner : inner.replaceAll("\\\\(.)", "$1"), false);
        }
        if (word.matches("true|false|-?\\d+")) {
            return Value.of(word, true);
        }
        throw unknown(word);
    }

    private static InvalidValueException unknown(String word) {
        return new InvalidValueException("Reeve cannot evaluate " + Values.quote(word));
    }
}
