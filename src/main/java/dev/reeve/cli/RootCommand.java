package dev.reeve.cli;

import java.util.concurrent.atomic.AtomicReference;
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
public final class RootCommand {
    static final int HELP_WIDTH = 100;
    private static final int OPTIONS_WIDTH = 30;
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
            description = "Run the command on this host, over ssh. Must come first.")
    @Nullable
    String host;

    /** Returns a parser for one command line. The parser for {@code status} is reused, because programs poll it. */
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

    /** If {@code first} names a command, the parser knows only that command: reading annotations is slow. */
    public static CommandLine commandLine(String first) {
        CommandLine line = new CommandLine(new RootCommand());
        CommandGroups.addTo(line, first);
        line.getSubcommands().values().stream()
                .filter(command -> command.getCommand() instanceof SessionCommand)
                .forEach(command -> command.setStopAtPositional(true));
        return line.setExpandAtFiles(false)
                .setOverwrittenOptionsAllowed(true)
                .setUsageHelpWidth(HELP_WIDTH)
                .setUsageHelpLongOptionsMaxWidth(OPTIONS_WIDTH);
    }
}
