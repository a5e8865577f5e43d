package dev.reeve.manifest.importing;

import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The shell that process-compose runs commands and probes with, which is bash unless {@code shell} names another. */
final class ProcessComposeShell {
    /** Words, plain quotes, {@code &&} and the manifest's own variables mean the same to every shell. */
    private static final Pattern PLAIN =
            Pattern.compile("(?:[\\P{ASCII}\\w ./:=,@%+'\"!-]++|&&|\\$\\{\\w++(?::-[\\w./:-]*+)?})++");

    private static final Pattern BASHISM = Pattern.compile(
            "\\+=|\\becho -[a-zA-Z]|(?:^|&&) *+(?:source|\\.|let|declare|typeset"
                    + "|local|pushd|popd|time|trap|read|readarray|mapfile|shopt|set|exec -|ulimit|kill|printf|test|type|coproc|builtin)(?!\\w)");

    private final String program;
    private final String argument;

    ProcessComposeShell(SourceSection keys) {
        program = keys.text("shell_command").orElse("bash");
        argument = keys.text("shell_argument").orElse("-c");
        keys.leftOut(Map.of("elevated_shell_command elevated_shell_argument", "Reeve changes the user by itself."));
        keys.reportUnread();
    }

    /** Returns the script if {@code /bin/sh} would run it the same way, or else a list that begins with the prefix. */
    Object commandFor(String script, List<String> prefix) {
        boolean portable =
                PLAIN.matcher(script).matches() && !BASHISM.matcher(script).find();
        boolean same = program.matches("(/bin/)?sh") || (program.matches("(/usr)?(/bin/)?bash") && portable);
        Stream<String> words = Stream.concat(prefix.stream(), Stream.of(program, argument, script));
        return same && argument.equals("-c") ? script : words.toList();
    }
}
