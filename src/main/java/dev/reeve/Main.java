package dev.reeve;

import dev.reeve.api.CommandContext;
import dev.reeve.api.TerminalInput;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.JournaldStream;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.cli.Cli;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The entry point that the thin client runs when no agent takes its command. */
public final class Main {
    /** The thin client adds this prefix to the variables that it hides from the JVM. */
    private static final String HIDDEN_PREFIX = "REEVE_CALLER_";

    private Main() {}

    public static void main(String[] arguments) {
        CurrentProcess.prepareNativeCalls();
        OutputStream errors = JournaldStream.wrapIfConnected(new FileOutputStream(FileDescriptor.err));
        CommandContext caller = new CommandContext(
                List.of(arguments),
                Path.of("").toAbsolutePath(),
                callersEnvironment(),
                TerminalInput.NONE,
                new FileOutputStream(FileDescriptor.out),
                errors,
                new CommandContext.Terminal(CurrentProcess.isTerminal(1), CurrentProcess.isTerminal(2), 0, 0),
                _ -> {});
        System.exit(Cli.runInOwnProcess(caller));
    }

    private static Map<String, String> callersEnvironment() {
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.remove("LC_ALL");
        environment.keySet().removeAll(SystemdScopes.OWN_VARIABLES);
        System.getenv().forEach((name, value) -> {
            if (name.startsWith(HIDDEN_PREFIX)) {
                environment.remove(name);
                environment.put(name.substring(HIDDEN_PREFIX.length()), value);
            }
        });
        return environment;
    }
}
