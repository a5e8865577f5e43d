package dev.reeve.manifest.importing;

import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Translates process-compose's variables. It expands only those in braces, and treats all fallback operators alike. */
final class Envsubst {
    private static final Pattern PART = Pattern.compile("\\$\\$|\\$\\{((?:[^{}]++|\\{[^{}]*+})*+)}|\\$");
    private static final Pattern PORTABLE = Pattern.compile("(?s)([A-Za-z_]\\w*+)(?:(?::[-=?+]|=)(.*))?");

    private Envsubst() {}

    /** Returns {@link InterpolatedText}, and reports each unsupported variable and the reason to the callback. */
    static String translate(String text, BiConsumer<String, String> untranslated) {
        return PART.matcher(text).replaceAll(part -> {
            if (part.group(1) == null) {
                return Matcher.quoteReplacement("$$");
            }
            Matcher variable = PORTABLE.matcher(part.group(1));
            if (!variable.matches()) {
                untranslated.accept(part.group(), "Reeve has no such operator, so only a command's shell expands it.");
                return Matcher.quoteReplacement(InterpolatedText.literal(part.group()));
            }
            String fallback = variable.group(2) == null ? "" : ":-" + translate(variable.group(2), untranslated);
            return Matcher.quoteReplacement(InterpolatedText.variable(variable.group(1) + fallback));
        });
    }
}
