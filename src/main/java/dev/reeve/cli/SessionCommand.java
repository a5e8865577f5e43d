package dev.reeve.cli;

import dev.reeve.api.CommandContext;
import dev.reeve.api.Invocation;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionGrant;
import dev.reeve.api.SessionResult;
import dev.reeve.api.TerminalInput;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.base.error.InvalidValueException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A command that runs another in a service's place, with the caller's streams, and exits with its code. */
abstract class SessionCommand extends ExecutableCommand {

    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Mixin
    ProjectOptions.WithShortFile project = new ProjectOptions.WithShortFile();

    @Parameters(index = "0", paramLabel = "SERVICE")
    String service = "";

    @Parameters(index = "1..*", paramLabel = "CMD", description = "The program and its arguments. No shell reads them.")
    List<String> words = new ArrayList<>();

    @Option(
            names = {"-t", "--tty"},
            order = 1,
            description = "Give it a terminal.")
    boolean terminal;

    @Option(
            names = {"-e", "--env"},
            order = 2,
            paramLabel = "NAME[=VALUE]",
            description = "Set a variable; without a value, to your own.")
    List<String> variables = new ArrayList<>();

    @Option(
            names = {"-w", "--workdir"},
            order = 3,
            paramLabel = "DIR",
            description = "Start it here.")
    @Nullable
    String workingDir;

    /** What Compose's users type from habit. Each is what happens anyway. */
    @Option(
            names = {"-i", "--interactive"},
            hidden = true)
    boolean interactive;

    @Option(
            names = {"-T", "--no-tty"},
            hidden = true)
    boolean noTerminal;

    @Option(
            names = {"-u", "--user"},
            hidden = true)
    @Nullable
    String user;

    @Override
    final Needs needs() {
        return Needs.CURRENT_AGENT;
    }

    Invocation invocation(CommandContext caller) {
        if (user != null) {
            throw new InvalidValueException("There is no --user: the command always runs as the service's own.");
        }
        if (Stream.concat(words.stream(), variables.stream()).anyMatch(word -> word.contains("\uFFFD"))) {
            throw new InvalidValueException("An argument is not UTF-8. Pass such bytes on standard input.");
        }
        Map<String, String> environment = new TreeMap<>();
        boolean wantsTerminal = terminal && !noTerminal;
        if (wantsTerminal) {
            environment.put("TERM", caller.environment().getOrDefault("TERM", "xterm"));
        }
        for (String variable : variables) {
            String[] parts = variable.split("=", 2);
            String value = parts.length == 2 ? parts[1] : caller.environment().get(parts[0]);
            if (parts[0].isEmpty() || value == null) {
                throw new InvalidValueException("--env takes NAME=VALUE, or the name of a variable that is set.");
            }
            environment.put(parts[0], value);
        }
        CommandContext.Terminal screen = caller.terminal();
        Invocation.Size size =
                screen.columns() > 0 ? new Invocation.Size(screen.columns(), screen.rows()) : Invocation.Size.DEFAULT;
        // All after the service is the command's, so the parser leaves a "--" there.
        List<String> command =
                !words.isEmpty() && words.getFirst().equals("--") ? words.subList(1, words.size()) : words;
        return new Invocation(List.copyOf(command), environment, workingDir, wantsTerminal ? size : null);
    }

    int attach(CommandEnvironment context, SessionGrant grant, Invocation invocation)
            throws IOException, InterruptedException {
        CommandContext caller = context.caller();
        TerminalInput keyboard = caller.keyboard();
        context.console().flush();
        SessionResult end;
        try {
            end = context.agent()
                    .handle(
                            new SessionRequest.Attach(grant.grant()),
                            CallContext.silent()
                                    .with(new SessionClient(keyboard.input(), caller.out(), caller.err(), controls -> {
                                        keyboard.divertTo(controls);
                                        keyboard.setRaw(invocation.terminal() != null);
                                    })));
        } finally {
            keyboard.setRaw(false);
        }
        if (!end.note().isEmpty()) {
            context.console().error("The command " + end.note() + ".");
        }
        return end.code();
    }
}
