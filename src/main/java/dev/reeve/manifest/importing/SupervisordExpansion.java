package dev.reeve.manifest.importing;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** supervisord's {@code %(name)s}. An {@code ENV_} name that the file does not set becomes a variable of the manifest. */
record SupervisordExpansion(Map<String, String> values) {
    static final String VARIABLE = "ENV_";

    private static final Pattern FIELD =
            Pattern.compile("%(?:%|\\(([^)]*+)\\)([-0 +#]*+)(\\d{0,3}+)(?:\\.(\\d{1,3}+))?([sdiu]))?");

    /** Adds a name, whose value is {@link InterpolatedText}. */
    SupervisordExpansion with(String name, String value) {
        Map<String, String> more = new TreeMap<>(values);
        more.put(name, value);
        return new SupervisordExpansion(more);
    }

    SupervisordExpansion withVariables(Map<String, String> environment) {
        Map<String, String> more = new TreeMap<>(values);
        environment.forEach((name, value) -> more.put(VARIABLE + name, value));
        return new SupervisordExpansion(more);
    }

    /** Returns {@link InterpolatedText}, or throws {@link InvalidValueException}. */
    String expand(String text) {
        return FIELD.matcher(InterpolatedText.literal(text)).replaceAll(field -> {
            if (field.group().equals("%%")) {
                return "%";
            }
            if (field.group(1) == null) {
                throw new InvalidValueException("A '%' must begin a name like %(here)s. For a percent sign, write %%.");
            }
            String value = valueOf(field.group(1));
            boolean number = !field.group(5).equals("s");
            Values.rejectIf(number && !value.matches("\\d+"), field.group() + " is not a number. End it with 's'.");
            return Matcher.quoteReplacement(value.contains("$") ? value : formatted(value, number, field));
        });
    }

    private String valueOf(String name) {
        String value = values.get(name);
        if (value != null) {
            return value;
        }
        if (name.matches(VARIABLE + "[A-Za-z_]\\w*")) {
            return InterpolatedText.variable(name.substring(VARIABLE.length()));
        }
        List<String> names = values.keySet().stream()
                .filter(key -> !key.startsWith(VARIABLE))
                .toList();
        throw new InvalidValueException(
                "%(" + name + ") is not defined here. Use ENV_NAME or one of: " + String.join(", ", names) + ".");
    }

    private static String formatted(String value, boolean number, MatchResult field) {
        String flags = field.group(2);
        String width = field.group(3);
        String text = value;
        if (field.group(4) != null) {
            int length = Integer.parseInt(field.group(4)); // the precision
            text = number
                    ? "0".repeat(Math.max(0, length - text.length())) + text
                    : text.substring(0, Math.min(length, text.length()));
        }
        String sign = number && flags.contains("+") ? "+" : number && flags.contains(" ") ? " " : "";
        int room = Math.max(0, (width.isEmpty() ? 0 : Integer.parseInt(width)) - sign.length() - text.length());
        if (flags.contains("-")) {
            return sign + text + " ".repeat(room);
        }
        return number && flags.contains("0") ? sign + "0".repeat(room) + text : " ".repeat(room) + sign + text;
    }
}
