package dev.reeve.cli;

import dev.reeve.api.CommandContext;
import dev.reeve.api.Invocation;
import dev.reeve.api.SessionClient;
import dev.reeve.api.TerminalInput;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Tty;
import dev.reeve.base.value.Signal;
import java.io.InputStream;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The standard input of this process, for a command that runs in it and talks to a fleet. */
final class ProcessInput implements TerminalInput {
    private static final int INTERRUPTED = 128 + 2;

    private final InputStream input = CurrentProcess.standardInput();

    private ProcessInput() {}

    static CommandContext givenTo(CommandContext caller) {
        Tty.Size size = Tty.size();
        return new CommandContext(
                caller.arguments(),
                caller.directory(),
                caller.environment(),
                new ProcessInput(),
                caller.out(),
                caller.err(),
                new CommandContext.Terminal(
                        caller.terminal().out(), caller.terminal().err(), size.columns(), size.rows()),
                action -> Tty.onSignal("INT", () -> {
                    Tty.onSignal("INT", () -> Runtime.getRuntime().exit(INTERRUPTED));
                    action.run();
                }));
    }

    /** A JVM cannot catch SIGQUIT or SIGUSR2. SIGQUIT therefore ends the session. */
    static void forwardSignals(Consumer<Signal> receiver) {
        Stream.of("HUP", "TERM", "USR1").forEach(name -> Tty.onSignal(name, () -> receiver.accept(Signal.parse(name))));
        Tty.exitOnQuit();
    }

    @Override
    public InputStream input() {
        return input;
    }

    @Override
    public boolean isTerminal() {
        return CurrentProcess.isTerminal(0);
    }

    @Override
    public void setRaw(boolean raw) {
        Tty.setRaw(raw);
    }

    @Override
    public void divertTo(SessionClient.Controls controls) {
        Tty.onSignal("INT", controls::interrupt);
        forwardSignals(controls::signal);
        Tty.onSignal("WINCH", () -> {
            Tty.Size size = Tty.size();
            if (size.columns() > 0 && size.rows() > 0) {
                controls.resize(new Invocation.Size(size.columns(), size.rows()));
            }
        });
    }
}
