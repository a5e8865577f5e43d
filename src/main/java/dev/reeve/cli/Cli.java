package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.CommandContext;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.loader.ManifestTooLargeException;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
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
    private final Console console;

    private Cli(CommandContext caller) {
        this.caller = caller;
        this.console = new Console(caller);
    }

    /** Returns empty if the client must run the command itself. An agent of another build runs only read-only commands. */
    public static OptionalInt runInAgent(CommandContext caller, RequestHandler agent, boolean sameBuild) {
        Cli cli = new Cli(caller);
        return cli.guarded(() -> {
            if (!sameBuild && !cli.isReadOnly()) {
                return OptionalInt.empty();
            }
            Optional<ExecutableCommand> verb = cli.parse();
            if (verb.isEmpty()) {
                return OptionalInt.of(0);
            }
            try {
                return verb.get().needs() == ExecutableCommand.Needs.OWN_PROCESS
                                || cli.host() != null
                                || cli.fleet(new CommandEnvironment(caller, cli.console, agent))
                                        .isPresent()
                        ? OptionalInt.empty()
                        : cli.run(verb.get(), new CommandEnvironment(caller, cli.console, agent));
            } catch (ManifestTooLargeException beforeAnyOutput) {
                return OptionalInt.empty();
            }
        });
    }

    /** A command that needs the agent is handed back to the thin client once there is one, and this does not return. */
    public static int runInOwnProcess(CommandContext caller) {
        Cli cli = new Cli(caller);
        CommandEnvironment context = new CommandEnvironment(caller, cli.console, null);
        return cli.guarded(() -> {
                    if (cli.isPlainUp() && !FleetOptions.mayBeFleet(context)) {
                        new AgentControl(context).startAndHandBack();
                    }
                    if (AgentControl.isKeeperStart(caller.arguments())) {
                        new AgentControl(context).run(true, caller.arguments().contains("--held"));
                    }
                    Optional<ExecutableCommand> verb = cli.parse();
                    if (verb.isEmpty()) {
                        return OptionalInt.of(0);
                    }
                    if (cli.wantsJson()) {
                        cli.failures().reportInterrupt();
                    }
                    String host = cli.host();
                    if (host != null) {
                        return OptionalInt.of(new RemoteCommand(context, host, cli.afterHost())
                                .run(cli.lastCommand(), cli.wantsJson()));
                    }
                    Optional<FleetOptions> fleet = verb.get().needs() == ExecutableCommand.Needs.OWN_PROCESS
                            ? Optional.empty()
                            : cli.fleet(context);
                    if (fleet.isPresent()) {
                        return cli.run(
                                verb.get(),
                                context.withOwnKeyboard().withAgent(fleet.get().agent(context)));
                    }
                    switch (verb.get().needs()) {
                        case CURRENT_AGENT -> new AgentControl(context).startAndHandBack();
                        case RUNNING_AGENT -> new AgentControl(context).findAndHandBack();
                        case NOTHING, OWN_PROCESS -> {}
                    }
                    return cli.run(verb.get(), context);
                })
                .orElseThrow();
    }

    /** A plain {@code up} always runs in the agent, so the agent can start before this JVM has parsed the arguments. */
    private boolean isPlainUp() {
        List<String> words = caller.arguments();
        return !words.isEmpty()
                && words.getFirst().equals("up")
                && words.stream().allMatch(word -> !word.startsWith("-") || PLAIN_UP_OPTIONS.contains(word));
    }

    /** Empty when help or the version was asked for, and has been printed. */
    private Optional<ExecutableCommand> parse() {
        CommandLine last = lastCommand();
        if (last.getCommand() instanceof RootCommand root && root.version) {
            console.result("reeve " + BuildDirectory.version() + " (build "
                    + BuildDirectory.current().id() + ")");
            return Optional.empty();
        }
        if (last.getCommand() instanceof ExecutableCommand verb && !last.isUsageHelpRequested()) {
            if (wantsJson()) {
                console.enableJsonErrors();
            }
            return Optional.of(verb);
        }
        if (!last.isUsageHelpRequested() && last.getParent() != null) {
            throw new CommandLine.ParameterException(
                    last,
                    "Name one of: " + String.join(", ", last.getSubcommands().keySet()) + ".");
        }
        console.result(last.getUsageMessage(console.ansi()).stripTrailing());
        return Optional.empty();
    }

    /** Whether this build knows the command, and the command is read-only. Prints nothing. */
    private boolean isReadOnly() {
        try {
            CommandLine last = lastCommand();
            return last.getCommand() instanceof ExecutableCommand verb
                    && !last.isUsageHelpRequested()
                    && verb.needs() == ExecutableCommand.Needs.RUNNING_AGENT
                    && host() == null;
        } catch (CommandLine.ParameterException unknownToThisBuild) {
            return false;
        }
    }

    /** The options of a command that has been parsed, if they or a context send it to a fleet. */
    private Optional<FleetOptions> fleet(CommandEnvironment context) throws IOException {
        Object options = requireNonNull(parser)
                .getParseResult()
                .asCommandLineList()
                .getLast()
                .getMixins()
                .get("fleet");
        return options instanceof FleetOptions given && given.namesFleet(context)
                ? Optional.of(given)
                : Optional.empty();
    }

    private @Nullable String host() {
        return requireNonNull(parser).<RootCommand>getCommand().host;
    }

    private List<String> afterHost() {
        List<String> words = caller.arguments();
        if (!words.getFirst().matches("-H.*|--host(=.*)?")) {
            throw new InvalidValueException("-H must come first.");
        }
        return words.subList(words.getFirst().matches("-H|--host") ? 2 : 1, words.size());
    }

    private CommandLine lastCommand() {
        List<String> arguments = caller.arguments();
        if (parser == null) {
            parser = RootCommand.borrow(arguments.isEmpty() ? "" : arguments.getFirst());
        }
        return parser.parseArgs(arguments.toArray(String[]::new))
                .asCommandLineList()
                .getLast();
    }

    /** A command that fails without naming a code still prints an error object. */
    private OptionalInt run(ExecutableCommand command, CommandEnvironment context)
            throws IOException, InterruptedException {
        int code = command.run(context);
        if (code != 0) {
            console.fail(ErrorCode.FAILED, "The command failed.");
        }
        return OptionalInt.of(code);
    }

    private boolean wantsJson() {
        return requireNonNull(parser)
                .getParseResult()
                .asCommandLineList()
                .getLast()
                .getParseResult()
                .matchedOptionValue("--json", false);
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
