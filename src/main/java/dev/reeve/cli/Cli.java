package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.CommandContext;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.loader.ManifestTooLargeException;
import java.io.IOException;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Parses a command line, runs it where it belongs, and turns every failure into a message and an exit code. */
public final class Cli {
    private static final Set<String> PLAIN_UP_OPTIONS = Set.of("-f", "--file", "-p", "--project", "-d", "--no-wait");

    private final CommandContext caller;
    private @Nullable CommandLine parser;
    private @Nullable CommandLine parsed;
    private final Console console;

    private Cli(CommandContext caller) {
        this.caller = caller;
        this.console = new Console(caller);
    }

    /** Returns empty if the client must run the command. An agent of another build runs only read-only commands. */
    public static OptionalInt runInAgent(CommandContext caller, RequestHandler agent, boolean sameBuild) {
        Cli cli = new Cli(caller);
        return cli.guarded(() -> sameBuild || cli.isReadOnly() ? cli.runWith(agent) : OptionalInt.empty());
    }

    /** A command that needs the agent is handed back to the thin client once there is one, and this does not return. */
    public static int runInOwnProcess(CommandContext caller) {
        Cli cli = new Cli(caller);
        return cli.guarded(() -> OptionalInt.of(cli.runWithoutAgent())).orElseThrow();
    }

    private OptionalInt runWith(RequestHandler agent) throws IOException, InterruptedException {
        ExecutableCommand command = commandOrPrintHelp();
        if (command == null) {
            return OptionalInt.of(0);
        }
        CommandEnvironment context = new CommandEnvironment(caller, console, agent);
        if (command.requirement() == Requirement.OWN_PROCESS || host() != null || fleet(context) != null) {
            return OptionalInt.empty();
        }
        try {
            return OptionalInt.of(run(command, context));
        } catch (ManifestTooLargeException beforeAnyOutput) {
            return OptionalInt.empty();
        }
    }

    private int runWithoutAgent() throws IOException, InterruptedException {
        CommandEnvironment context = new CommandEnvironment(caller, console, null);
        if (isPlainUp() && !FleetOptions.mayBeFleet(context)) {
            new AgentControl(context).startAndHandBack();
        }
        if (AgentControl.isKeeperStart(caller.arguments())) {
            new AgentControl(context).run(true, caller.arguments().contains("--held"));
        }
        ExecutableCommand command = commandOrPrintHelp();
        if (command == null) {
            return 0;
        }
        if (wantsJson()) {
            failures().reportInterrupt();
        }
        String host = host();
        if (host != null) {
            return new RemoteCommand(context, host, afterHost()).run(parse(), wantsJson());
        }
        FleetOptions fleet = command.requirement() == Requirement.OWN_PROCESS ? null : fleet(context);
        if (fleet != null) {
            return run(command, new CommandEnvironment(ProcessInput.givenTo(caller), console, fleet.agent(context)));
        }
        switch (command.requirement()) {
            case CURRENT_AGENT -> new AgentControl(context).startAndHandBack();
            case RUNNING_AGENT -> new AgentControl(context).findAndHandBack();
            case NOTHING, OWN_PROCESS -> {}
        }
        return run(command, context);
    }

    /** A plain {@code up} always runs in the agent, so the agent can start before this JVM has parsed the arguments. */
    private boolean isPlainUp() {
        List<String> words = caller.arguments();
        return !words.isEmpty()
                && words.getFirst().equals("up")
                && words.stream().allMatch(word -> !word.startsWith("-") || PLAIN_UP_OPTIONS.contains(word));
    }

    /** Returns null after printing the help or the version. */
    private @Nullable ExecutableCommand commandOrPrintHelp() {
        CommandLine last = parse();
        if (last.getCommand() instanceof RootCommand root && root.version) {
            console.result("reeve " + BuildDirectory.version() + " (build "
                    + BuildDirectory.current().id() + ")");
            return null;
        }
        if (last.getCommand() instanceof ExecutableCommand command && !last.isUsageHelpRequested()) {
            if (wantsJson()) {
                console.enableJsonErrors();
            }
            return command;
        }
        if (!last.isUsageHelpRequested() && last.getParent() != null) {
            throw new CommandLine.ParameterException(
                    last,
                    "Name one of: " + String.join(", ", last.getSubcommands().keySet()) + ".");
        }
        console.result(last.getUsageMessage(console.ansi()).stripTrailing());
        return null;
    }

    /** Whether this build knows the command, and the command is read-only. Prints nothing. */
    private boolean isReadOnly() {
        try {
            return parse().getCommand() instanceof ExecutableCommand command
                    && !parse().isUsageHelpRequested()
                    && command.requirement() == Requirement.RUNNING_AGENT
                    && host() == null;
        } catch (CommandLine.ParameterException unknownToThisBuild) {
            return false;
        }
    }

    /** Returns the command's fleet options if they or the current context name a fleet. */
    private @Nullable FleetOptions fleet(CommandEnvironment context) throws IOException {
        return parse().getMixins().get("fleet") instanceof FleetOptions options && options.namesFleet(context)
                ? options
                : null;
    }

    private @Nullable String host() {
        return requireNonNull(parser).<RootCommand>getCommand().host;
    }

    private List<String> afterHost() {
        List<String> words = caller.arguments();
        Values.rejectIf(!words.getFirst().matches("-H.*|--host(=.*)?"), "-H must come first.");
        return words.subList(words.getFirst().matches("-H|--host") ? 2 : 1, words.size());
    }

    /** Parses the arguments on the first call. Returns the innermost command. */
    private CommandLine parse() {
        if (parsed == null) {
            List<String> arguments = caller.arguments();
            parser = RootCommand.borrow(arguments.isEmpty() ? "" : arguments.getFirst());
            parsed = parser.parseArgs(arguments.toArray(String[]::new))
                    .asCommandLineList()
                    .getLast();
        }
        return parsed;
    }

    /** A command that fails without naming a code still prints an error object. */
    private int run(ExecutableCommand command, CommandEnvironment context) throws IOException, InterruptedException {
        int code = command.run(context);
        if (code != 0) {
            console.fail(ErrorCode.FAILED, "The command failed.");
        }
        return code;
    }

    private boolean wantsJson() {
        return parse().getParseResult().matchedOptionValue("--json", false);
    }

    private FailureReporter failures() {
        return new FailureReporter(console, caller.arguments());
    }

    private OptionalInt guarded(Callable<OptionalInt> command) {
        try {
            return command.call();
        } catch (Exception | AssertionError | LinkageError | StackOverflowError failure) {
            return OptionalInt.of(failures().report(failure));
        } finally {
            console.flush();
            if (parser != null) {
                RootCommand.giveBack(parser);
            }
        }
    }
}
