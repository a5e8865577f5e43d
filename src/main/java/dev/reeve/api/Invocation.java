package dev.reeve.api;

import dev.reeve.base.error.InvalidValueException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A command to run in a service's environment.
 *
 * @param command empty for the service's command
 * @param environment overrides the service's variables
 * @param workingDir null for the service's
 * @param terminal null for pipes
 */
public record Invocation(
        List<String> command,
        Map<String, String> environment,
        @Nullable String workingDir,
        @Nullable Size terminal) {
    private static final int MAX_SIDE = 9999;

    public record Size(int columns, int rows) {
        /** For a terminal that does not report its size. */
        public static final Size DEFAULT = new Size(80, 24);
    }

    /** Uses {@code fallback} if no command was given. */
    public Invocation withDefaultCommand(List<String> fallback) {
        return command.isEmpty() ? new Invocation(fallback, environment, workingDir, terminal) : this;
    }

    /**
     * Validates an invocation from JSON, which can hold text that a command line cannot. Throws
     * {@link InvalidValueException}.
     */
    public Invocation checked() {
        Stream<String> texts =
                Stream.of(command, environment.keySet(), environment.values()).flatMap(Collection::stream);
        if (command.isEmpty()
                || Stream.concat(texts, Stream.ofNullable(workingDir)).anyMatch(text -> text.contains("\0"))) {
            throw new InvalidValueException("The command is empty, or a text holds a NUL character.");
        }
        if (environment.keySet().stream().anyMatch(name -> name.isEmpty() || name.contains("="))) {
            throw new InvalidValueException("A variable's name is empty or holds '='.");
        }
        if (terminal != null
                && (Math.min(terminal.columns(), terminal.rows()) < 1
                        || Math.max(terminal.columns(), terminal.rows()) > MAX_SIDE)) {
            throw new InvalidValueException("A terminal has from 1 to " + MAX_SIDE + " columns and rows.");
        }
        return this;
    }

    /** Returns the invocation with {@code prefix} before its command. */
    public Invocation withPrefix(List<String> prefix) {
        return new Invocation(
                Stream.concat(prefix.stream(), command.stream()).toList(), environment, workingDir, terminal);
    }
}
