package dev.reeve.cli;

import dev.reeve.api.CommandContext;
import dev.reeve.api.logs.LogLevel;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.catalog.Catalog;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Parameters;

/** Completes the words up to the cursor for the shell scripts. If it prints nothing, the shell offers files. */
@Command(name = "__complete", hidden = true)
@Requires(Requirement.NOTHING)
final class CompleteCommand extends ExecutableCommand {
    @Parameters
    List<String> words = new ArrayList<>();

    @Override
    int run(CommandEnvironment context) {
        String typed = words.isEmpty() ? "" : words.getLast();
        CommandSpec command = RootCommand.commandLine("").getCommandSpec();
        List<String> files = new ArrayList<>();
        OptionSpec awaiting = null;
        for (String word : words.subList(0, Math.max(0, words.size() - 1))) {
            if (awaiting != null && awaiting.longestName().equals("--file")) {
                files.add(word);
            }
            CommandLine next = awaiting == null ? command.subcommands().get(word) : null;
            command = next == null ? command : next.getCommandSpec();
            OptionSpec option = awaiting == null ? command.optionsMap().get(word) : null;
            awaiting = option != null && option.arity().max() > 0 ? option : null;
        }
        Stream<String> choices = awaiting != null
                ? values(awaiting)
                : typed.startsWith("-") ? options(command) : arguments(command, files, context);
        choices.filter(choice -> choice.startsWith(typed)).forEach(context.console()::result);
        return 0;
    }

    private static Stream<String> values(OptionSpec option) {
        return switch (option.paramLabel()) {
            case "LEVEL" -> Arrays.stream(LogLevel.values()).map(Values::name);
            case "SIGNAL" -> Stream.of("HUP", "INT", "QUIT", "KILL", "USR1", "USR2", "TERM");
            default -> Stream.empty();
        };
    }

    private static Stream<String> options(CommandSpec command) {
        return command.options().stream().filter(option -> !option.hidden()).map(OptionSpec::longestName);
    }

    private static Stream<String> arguments(CommandSpec command, List<String> files, CommandEnvironment context) {
        String label = command.positionalParameters().isEmpty()
                ? ""
                : command.positionalParameters().getFirst().paramLabel();
        return switch (label) {
            case "SERVICE" -> services(files, context);
            case "ENTRY" -> new Catalog(context.host()).names().stream();
            case "SHELL" -> CompletionCommand.SHELLS.stream();
            case "COMMAND" -> commands(command.root());
            default -> commands(command);
        };
    }

    private static Stream<String> commands(CommandSpec parent) {
        return parent.subcommands().entrySet().stream()
                .filter(entry ->
                        !entry.getValue().getCommandSpec().usageMessage().hidden())
                .map(Map.Entry::getKey);
    }

    private static Stream<String> services(List<String> files, CommandEnvironment context) {
        CommandContext caller = context.caller();
        try {
            ManifestOptions request =
                    new ManifestOptions(caller.directory(), caller.environment(), files, List.of(), null, List.of());
            return context.manifests().smallProject(request, List.of(), null).defined().stream();
        } catch (InvalidManifestException invalid) {
            return Stream.empty();
        }
    }
}
