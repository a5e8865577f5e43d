package dev.reeve.cli;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "reeve",
        synopsisSubcommandLabel = "COMMAND",
        customSynopsis = "reeve [OPTIONS] COMMAND",
        description = "Keeps the services in a Compose-style file running on this machine.",
        sortOptions = false,
        footer = """

                Examples:
                  reeve up                 Start what reeve.yaml describes
                  reeve logs -f web        Follow one service's output
                  reeve help up            Show a command's options and examples

                Exit codes: 0 done, 1 failed, 2 wrong usage or invalid manifest.""")
final class RootCommand {
    private static final int HELP_WIDTH = 100;
    private static final int OPTIONS_WIDTH = 30;
    private static final Map<String, Supplier<Object>> COMMANDS = commands();
    private static final AtomicReference<@Nullable CommandLine> SPARE_FOR_STATUS = new AtomicReference<>();

    /** As in Compose, these may also come before the command. */
    @Mixin
    ProjectOptions.WithShortFile project = new ProjectOptions.WithShortFile();

    @Mixin
    CommonOptions common = new CommonOptions();

    @Option(
            names = {"-V", "--version"},
            description = "Show the version.")
    boolean version;

    @Option(
            names = {"-H", "--host"},
            paramLabel = "HOST",
            description = "Before the command: run it on that machine, over ssh.")
    @Nullable
    String host;

    /** For one command at a time. That of {@code status}, which programs poll, is used again. */
    static CommandLine borrow(String first) {
        CommandLine spare = first.equals("status") ? SPARE_FOR_STATUS.getAndSet(null) : null;
        return spare != null ? spare : commandLine(first);
    }

    static void giveBack(CommandLine line) {
        if (line.getSubcommands().values().stream()
                .allMatch(command -> command.getCommand() instanceof StatusCommand)) {
            SPARE_FOR_STATUS.set(line);
        }
    }

    /** Reading a command's annotations is most of the time that it takes, so only {@code first} is read if it is one. */
    static CommandLine commandLine(String first) {
        CommandLine line = new CommandLine(new RootCommand());
        Supplier<Object> only = COMMANDS.get(first);
        (only == null ? COMMANDS.values() : List.of(only)).forEach(command -> line.addSubcommand(command.get()));
        line.getSubcommands().values().stream()
                .filter(command -> command.getCommand() instanceof SessionCommand)
                .forEach(command -> command.setStopAtPositional(true));
        return line.setExpandAtFiles(false)
                .setOverwrittenOptionsAllowed(true)
                .setUsageHelpWidth(HELP_WIDTH)
                .setUsageHelpLongOptionsMaxWidth(OPTIONS_WIDTH);
    }

    private static Map<String, Supplier<Object>> commands() {
        Map<String, Supplier<Object>> commands = new LinkedHashMap<>();
        commands.put("up", UpCommand::new);
        commands.put("down", DownCommand::new);
        commands.put("start", StartCommand::new);
        commands.put("stop", StopCommand::new);
        commands.put("restart", RestartCommand::new);
        commands.put("kill", KillCommand::new);
        commands.put("exec", ExecCommand::new);
        commands.put("run", RunCommand::new);
        commands.put("status", StatusCommand::new);
        commands.put("ls", ListCommand::new);
        commands.put("top", TopCommand::new);
        commands.put("ui", UiCommand::new);
        commands.put("logs", LogsCommand::new);
        commands.put("events", EventsCommand::new);
        commands.put("check", CheckCommand::new);
        commands.put("init", InitCommand::new);
        commands.put("import", ImportCommand::new);
        commands.put("schema", SchemaCommand::new);
        commands.put("image", ImageCommand::new);
        commands.put("volume", VolumeCommand::new);
        commands.put("network", NetworkCommand::new);
        commands.put("route", RouteCommand::new);
        commands.put("secret", SecretCommand::new);
        commands.put("catalog", CatalogCommand::new);
        commands.put("metrics", MetricsCommand::new);
        commands.put("doctor", DoctorCommand::new);
        commands.put("agent", AgentCommand::new);
        commands.put("server", ServerCommand::new);
        commands.put("serve", ServeCommand::new);
        commands.put("token", TokenCommand::new);
        commands.put("config", ConfigCommand::new);
        commands.put("site", SiteCommand::new);
        commands.put("node", NodeCommand::new);
        commands.put("credential", CredentialCommand::new);
        commands.put("context", ContextCommand::new);
        commands.put("audit", AuditCommand::new);
        commands.put("completion", CompletionCommand::new);
        commands.put("help", HelpCommand::new);
        commands.put("__complete", CompleteCommand::new);
        return commands;
    }
}
