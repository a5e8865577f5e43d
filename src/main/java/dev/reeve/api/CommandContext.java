package dev.reeve.api;

import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Whoever typed a command. A command may run inside the agent, so it takes all of this from here, never from {@code
 * System}.
 *
 * @param interrupts given an action, has the caller's next Ctrl-C run it, and not end the command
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
