package dev.reeve.api;

import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The environment of whoever typed a command. A command may run inside the agent, so it must use this and never
 * {@code System}.
 *
 * @param interrupts registers an action that the caller's next Ctrl-C runs instead of ending the command
 */
public record CommandContext(
        List<String> arguments,
        Path directory,
        Map<String, String> environment,
        TerminalInput keyboard,
        OutputStream out,
        OutputStream err,
        Terminal terminal,
        Consumer<Runnable> interrupts) {

    /** Whether each stream is a terminal, and its size; 0 where it is unknown. */
    public record Terminal(boolean out, boolean err, int columns, int rows) {}
}
