package dev.reeve.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.CommandContext;
import dev.reeve.api.TerminalInput;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;

/** A command line that runs on a thread of the tests' own JVM. */
public final class InProcessCommand implements CommandRun {
    private final List<String> arguments;
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();
    private final CompletableFuture<Runnable> interruptHandler = new CompletableFuture<>();
    private final CompletableFuture<Integer> exitCode;

    InProcessCommand(List<String> arguments, TestMachine<?> machine, ToIntFunction<CommandContext> cli) {
        this.arguments = arguments;
        CommandContext context = new CommandContext(
                arguments,
                machine.directory,
                Map.copyOf(machine.environment),
                TerminalInput.NONE,
                out,
                err,
                new CommandContext.Terminal(false, false, 0, 0),
                interruptHandler::complete);
        exitCode = CompletableFuture.supplyAsync(
                () -> cli.applyAsInt(context), Thread.ofPlatform().daemon()::start);
    }

    @Override
    public int exitCode() {
        return exitCode.orTimeout(2, TimeUnit.MINUTES).join();
    }

    @Override
    public byte[] bytes() {
        return out.toByteArray();
    }

    @Override
    public String err() {
        return err.toString(UTF_8);
    }

    /** Presses Ctrl-C, once the command handles it. */
    public void interrupt() {
        interruptHandler.orTimeout(1, TimeUnit.MINUTES).join().run();
    }

    @Override
    public String toString() {
        return arguments.toString();
    }
}
