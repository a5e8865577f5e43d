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
import dev.reeve.base.value.Values;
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

/** A command that runs a program in a service's environment with the caller's streams, and exits with its code. */
@Requires(Requirement.CURRENT_AGENT)
abstract class SessionCommand extends ExecutableCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Mixin
    ProjectOptions.WithShortFile project = new ProjectOptions.WithShortFile();

    @Parameters(index = "0", paramLabel = "SERVICE")
    String service = "";

    @Parameters(index = "1..*", paramLabel = "CMD", description = "The program and its arguments. No shell is used.")
    List<String> words = new ArrayList<>();

    @Option(
            names = {"-t", "--tty"},
            description = "Allocate a terminal.")
    boolean terminal;

    @Option(
            names = {"-e", "--env"},
            paramLabel = "NAME[=VALUE]",
            description = "Set a variable. With only NAME, copy it from your environment.")
    List<String> variables = new ArrayList<>();

    @Option(
            names = {"-w", "--workdir"},
            paramLabel = "DIR",
            description = "The working directory.")
    @Nullable
    String workingDir;

    /** Accepted for compatibility with Compose. -i and -T are the defaults. */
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

    Invocation invocation(CommandContext caller) {
        Values.rejectIf(user != null, "There is no --user: the command always runs as the service's user.");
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
        // The parser stops at the service's name, so it leaves a following "--" in place.
        List<String> command =
                !words.isEmpty() && words.getFirst().equals("--") ? words.subList(1, words.size()) : words;
        return new Invocation(List.copyOf(command), environment, workingDir, wantsTerminal ? size : null);
    }

    int attach(CommandEnvironment context, SessionGrant grant, Invocation invocation)
            throws IOException, InterruptedException {
        CommandContext caller = context.caller();
        TerminalInput keyboard = caller.keyboard();
        context.console().flush();
        SessionClient client = new SessionClient(keyboard.input(), caller.out(), caller.err(), controls -> {
            keyboard.divertTo(controls);
            keyboard.setRaw(invocation.terminal() != null);
        });
        CallContext call = CallContext.silent().with(client);
        SessionResult end;
        try {
            end = context.agent().handle(new SessionRequest.Attach(grant.grant()), call);
        } finally {
            keyboard.setRaw(false);
        }
        if (!end.note().isEmpty()) {
            context.console().error("The command " + end.note() + ".");
        }
        return end.code();
    }
}
