package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What to run: a script for the shell, or a program with its arguments. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
@JsonSubTypes({
    @JsonSubTypes.Type(value = CommandLine.Shell.class, name = "shell"),
    @JsonSubTypes.Type(value = CommandLine.Exec.class, name = "exec")
})
public sealed interface CommandLine {
    /** The vector for {@code execvp}. */
    List<String> arguments();

    record Exec(List<String> arguments) implements CommandLine {}

    record Shell(String script) implements CommandLine {
        private static final Pattern PROGRAM = Pattern.compile("([\\w./][\\w./+-]*)(?:[ \\t]|$)");
        private static final Set<String> SHELL_WORDS = Set.of(
                (". alias bg break builtin case cd command continue declare echo eval exec exit export false fc fg for "
                                + "function getopts hash if jobs kill let local printf pwd read readonly return select "
                                + "set shift source test time times trap true type ulimit umask unalias unset until "
                                + "wait while")
                        .split(" ", -1));

        /**
         * Some shells stay as the parent of even a single command, and would take the signals meant for it. So the
         * shell is told to replace itself when the script is plainly one program.
         */
        @Override
        public List<String> arguments() {
            return List.of("/bin/sh", "-c", isOneProgram(script.strip()) ? "exec " + script.stripLeading() : script);
        }

        private static boolean isOneProgram(String script) {
            Matcher program = PROGRAM.matcher(script);
            if (!program.lookingAt() || SHELL_WORDS.contains(program.group(1))) {
                return false;
            }
            char quote = 0;
            boolean escaped = false;
            boolean redirecting = false;
            for (int i = 0; i < script.length(); i++) {
                char c = script.charAt(i);
                boolean duplicates = redirecting && c == '&';
                redirecting = false;
                if (escaped) {
                    escaped = false;
                } else if (quote == '\'') {
                    quote = c == '\'' ? 0 : quote;
                } else if (c == '\\') {
                    escaped = true;
                } else if (c == '`' || script.startsWith("$(", i)) {
                    return false;
                } else if (quote == '"') {
                    quote = c == '"' ? 0 : quote;
                } else if (c == '\'' || c == '"') {
                    quote = c;
                } else if (";&|()#\n".indexOf(c) >= 0 && !duplicates) {
                    return false;
                } else {
                    redirecting = c == '>' || c == '<';
                }
            }
            return true;
        }
    }
}
