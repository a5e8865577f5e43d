package dev.reeve.manifest.importing;

import dev.reeve.manifest.spec.CommandLine;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** foreman replaces each {@code $NAME} of its own variables as text, before a shell sees the command. */
final class ForemanCommand {
    private static final Pattern PART = Pattern.compile("(?s)\\$(\\w++)|\\\\[^$]|.");
    private static final Pattern SYNTAX = Pattern.compile("[\"'\\\\$;&|<>`]");
    private static final Pattern SPACE = Pattern.compile("\\s");

    private ForemanCommand() {}

    /** Returns an equivalent script without the values. It uses {@code eval} where shell expansion would differ. */
    static String script(String command, Map<String, String> variables) {
        if (!needsEval(command, variables)) {
            return command;
        }
        String ending = new CommandLine.Shell(command).arguments().getLast();
        String escaped = PART.matcher(ending).replaceAll(part -> {
            boolean expands = part.group(1) != null && variables.containsKey(part.group(1));
            return Matcher.quoteReplacement(
                    expands ? part.group() : part.group().replaceAll("[\"`$\\\\]", "\\\\$0"));
        });
        return "eval \"" + escaped + '"';
    }

    private static boolean needsEval(String command, Map<String, String> variables) {
        String quote = "";
        Matcher part = PART.matcher(command);
        while (part.find()) {
            String value = part.group(1) == null ? null : variables.get(part.group(1));
            if (value != null && (quote.equals("'") || (quote.isEmpty() && isScript(value)))) {
                return true;
            }
            // Within single quotes a backslash escapes nothing.
            String text = quote.equals("'") && part.group().equals("\\'") ? "'" : part.group();
            if (text.equals(quote)) {
                quote = "";
            } else if (quote.isEmpty() && (text.equals("'") || text.equals("\""))) {
                quote = text;
            }
        }
        return false;
    }

    /** Returns true for several words with shell syntax. A single word, such as a URL or a password, is data. */
    private static boolean isScript(String value) {
        return SPACE.matcher(value).find() && SYNTAX.matcher(value).find();
    }
}
