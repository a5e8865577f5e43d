package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ErrorReport;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.linux.Tty;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.InvalidManifestException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import picocli.CommandLine;

/** Prints why a command failed: as text on stderr, and with {@code --json} also as an object on stdout. */
record FailureReporter(Console console, List<String> arguments) {
    private static final int EXIT_SIGINT = 128 + 2;
    private static final int EXIT_SIGPIPE = 128 + 13;
    private static final Duration INTERRUPT_REPORT_TIMEOUT = Duration.ofSeconds(1);

    /** Returns the exit code. */
    int report(Throwable failure) {
        int code = print(failure);
        if (arguments.contains("--debug")) {
            StringWriter trace = new StringWriter();
            failure.printStackTrace(new PrintWriter(trace));
            console.note(trace.toString().stripTrailing());
        }
        return code;
    }

    /** For a command in its own JVM. The thin client does the same for a command that runs in the agent. */
    void reportInterrupt() {
        Tty.onSignal("INT", () -> {
            // Writing blocks if nobody reads stdout, and that must not keep the process alive.
            Thread writer = Thread.ofPlatform().daemon().start(() -> {
                console.fail(ErrorReport.of(new InterruptedException()));
                console.flush();
            });
            try {
                writer.join(INTERRUPT_REPORT_TIMEOUT);
            } catch (InterruptedException exiting) {
                Thread.currentThread().interrupt();
            }
            Runtime.getRuntime().exit(EXIT_SIGINT);
        });
    }

    private int print(Throwable failure) {
        if (isBrokenPipe(failure)) {
            return EXIT_SIGPIPE;
        }
        if (failure instanceof CommandLine.ParameterException usage) {
            return printUsageError(usage);
        }
        ErrorReport report = ErrorReport.of(failure);
        if (failure instanceof InvalidManifestException invalid) {
            console.problems(invalid.problems());
        } else {
            console.error(report.message());
        }
        return console.fail(report);
    }

    /** The JDK reports EPIPE only through the C library's text. */
    private static boolean isBrokenPipe(Throwable failure) {
        return String.valueOf(failure.getMessage()).matches("(java.io.IOException: )?Broken pipe");
    }

    /** The parser may have stopped before {@code --json}. After a session's service, it belongs to the user's program. */
    private int printUsageError(CommandLine.ParameterException usage) {
        CommandLine command = usage.getCommandLine();
        List<String> own = command.getCommand() instanceof SessionCommand ? command.getUnmatchedArguments() : arguments;
        if (own.stream().takeWhile(word -> !word.equals("--")).anyMatch("--json"::equals)) {
            console.enableJsonErrors();
        }
        String message = explain(usage);
        console.error(message);
        console.note("See `" + command.getCommandSpec().qualifiedName() + " --help`.");
        return console.fail(ErrorCode.USAGE, message);
    }

    private static String explain(CommandLine.ParameterException usage) {
        CommandLine command = usage.getCommandLine();
        if (usage instanceof CommandLine.UnmatchedArgumentException unmatched
                && !unmatched.getUnmatched().isEmpty()) {
            String word = unmatched.getUnmatched().getFirst();
            if (word.equals("-H")) {
                return "-H goes before the command: reeve -H HOST " + command.getCommandName() + ".";
            }
            if (word.startsWith("-")) {
                // Every one-letter option is one edit away from every other.
                Set<String> options = word.length() > 2
                        ? command.getCommandSpec().optionsMap().keySet()
                        : Set.of();
                return "Unknown option " + Values.quote(word) + "." + Spelling.hint(word, options);
            }
            return command.getSubcommands().isEmpty()
                    ? "Unexpected argument " + Values.quote(word) + "."
                    : HelpCommand.describeUnknown(word, command);
        }
        return requireNonNull(usage.getMessage());
    }
}
