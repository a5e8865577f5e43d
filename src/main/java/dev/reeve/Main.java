package dev.reeve;

import dev.reeve.api.Caller;
import dev.reeve.api.Keyboard;
import dev.reeve.cli.Cli;
import dev.reeve.linux.Journal;
import dev.reeve.linux.Self;
import dev.reeve.linux.Systemd;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where the thin client goes when no agent takes its command. */
public final class Main {
    /** What the thin client puts before the names of the variables that it hides from the JVM. */
    private static final String SET_ASIDE = "REEVE_CALLER_";

    private Main() {}

    public static void main(String[] arguments) {
        Self.prepareNativeCalls();
        OutputStream errors = Journal.adopt(new FileOutputStream(FileDescriptor.err));
        Caller caller = new Caller(
                List.of(arguments),
                Path.of("").toAbsolutePath(),
                callersEnvironment(),
                Keyboard.NONE,
                new FileOutputStream(FileDescriptor.out),
                errors,
                new Caller.Terminal(Self.isTerminal(1), Self.isTerminal(2), 0, 0),
                _ -> {});
        System.exit(Cli.runInOwnProcess(caller));
    }

    private static Map<String, String> callersEnvironment() {
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.remove("LC_ALL");
        environment.keySet().removeAll(Systemd.OWN_VARIABLES);
        System.getenv().forEach((name, value) -> {
            if (name.startsWith(SET_ASIDE)) {
                environment.remove(name);
                environment.put(name.substring(SET_ASIDE.length()), value);
            }
        });
        return environment;
    }
}
