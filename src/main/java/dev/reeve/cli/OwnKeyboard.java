package dev.reeve.cli;

import dev.reeve.api.Caller;
import dev.reeve.api.Keyboard;
import dev.reeve.linux.Self;
import dev.reeve.linux.Tty;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import java.io.InputStream;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The standard input of this process, for a command that runs in it and talks to a fleet. */
final class OwnKeyboard implements Keyboard {
    private static final int INTERRUPTED = 128 + 2;

    private final InputStream input = Self.standardInput();

    private OwnKeyboard() {}

    static Caller givenTo(Caller caller) {
        Tty.Size size = Tty.size();
        return new Caller(
                caller.arguments(),
                caller.directory(),
                caller.environment(),
                new OwnKeyboard(),
                caller.out(),
                caller.err(),
                new Caller.Terminal(caller.terminal().out(), caller.terminal().err(), size.columns(), size.rows()),
                action -> Tty.onSignal("INT", () -> {
                    Tty.onSignal("INT", () -> Runtime.getRuntime().exit(INTERRUPTED));
                    action.run();
                }));
    }

    /** A JVM cannot catch SIGQUIT, which therefore hangs up, nor SIGUSR2. */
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
        return Self.isTerminal(0);
    }

    @Override
    public void setRaw(boolean raw) {
        Tty.setRaw(raw);
    }

    @Override
    public void divertTo(Attached.Controls controls) {
        Tty.onSignal("INT", controls::interrupt);
        forwardSignals(controls::signal);
        Tty.onSignal(
                "WINCH",
                () -> Optional.of(Tty.size())
                        .filter(size -> size.columns() > 0 && size.rows() > 0)
                        .ifPresent(size -> controls.resize(new Invocation.Size(size.columns(), size.rows()))));
    }
}
