package dev.reeve.manifest.spec;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Some shells stay as the parent of a script's last command, and would receive the signals meant for it. So {@code exec} is
 * put before that command, where the script is simple enough to be sure that this changes nothing else.
 */
final class ShellScript {
    private static final Pattern HEAD = Pattern.compile(
            "\\s*+(?:\\w++=(?:[^\\s'\"\\\\]++|'[^']*+'|\"[^\"\\\\]*+\")*+[ \\t]++)*+([\\w./:][\\w./+-]*+)(?=\\s|$)");

    private static final Pattern ONLY_PROGRAM = Pattern.compile("\\s*+exec ([a-zA-Z_./][\\w./+-]*+)(?=\\s|$)");

    /** Built into the shell, and harmless before the last command. */
    private static final Set<String> PLAIN_BUILTINS =
            words(": cd echo export false kill printf pwd set test true ulimit umask unset");

    /** Words that may leave the shell work to do afterwards, or change the meaning of a later word. */
    private static final Set<String> OTHER_SHELL_WORDS = words(
            ". alias bg break builtin case command continue declare eval exec exit fc fg for function getopts "
                    + "hash if jobs let local read readonly return select shift source time times trap type unalias until wait while");

    private ShellScript() {}

    static String endingInExec(String script) {
        List<Integer> starts = commandStarts(script.stripTrailing());
        int program = -1;
        for (int i = 0; i < starts.size(); i++) {
            boolean last = i == starts.size() - 1;
            int end = last ? script.length() : starts.get(i + 1);
            String command = script.substring(starts.get(i), end).replaceFirst("(;|&&)$", "");
            if (!last && command.isBlank()) {
                continue;
            }
            Matcher head = HEAD.matcher(command);
            if (!head.lookingAt()
                    || OTHER_SHELL_WORDS.contains(head.group(1))
                    || (last && PLAIN_BUILTINS.contains(head.group(1)))) {
                return script;
            }
            program = starts.get(i) + head.start(1);
        }
        return program < 0 ? script : script.substring(0, program) + "exec " + script.substring(program);
    }

    /** Empty unless the script is one program with its arguments. */
    static Optional<String> onlyProgram(String script) {
        Matcher only = ONLY_PROGRAM.matcher(endingInExec(script));
        return only.lookingAt() ? Optional.of(only.group(1)) : Optional.empty();
    }

    /** Splits commands that are joined by {@code ;}, {@code &&} or newlines. Empty if the script has any other structure. */
    private static List<Integer> commandStarts(String script) {
        List<Integer> starts = new ArrayList<>(List.of(0));
        char quote = 0;
        int next = 0;
        while (next < script.length()) {
            int at = next++;
            char c = script.charAt(at);
            if (quote == '\'') {
                quote = c == '\'' ? 0 : quote;
            } else if (c == '\\') {
                next++;
            } else if (c == '`' || script.startsWith("$(", at)) {
                return List.of();
            } else if (script.startsWith("${", at) && !script.substring(at).matches("(?s)\\$\\{[\\w:+=/. -]*}.*")) {
                return List.of();
            } else if (quote == '"') {
                quote = c == '"' ? 0 : quote;
            } else if (c == '\'' || c == '"') {
                quote = c;
            } else if (script.startsWith(">&", at) || script.startsWith("<&", at)) {
                next++;
            } else if (c == ';' || c == '\n' || script.startsWith("&&", at)) {
                next += c == '&' ? 1 : 0;
                starts.add(next);
            } else if ("&|()#".indexOf(c) >= 0 || script.startsWith("<<", at)) {
                return List.of();
            }
        }
        return starts;
    }

    private static Set<String> words(String text) {
        return Set.of(text.split(" ", -1));
    }
}
