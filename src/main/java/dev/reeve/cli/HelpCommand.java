package dev.reeve.cli;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "help", description = "Show a command's options and examples.")
@Requires(Requirement.NOTHING)
final class HelpCommand extends ExecutableCommand {
    @Parameters(paramLabel = "COMMAND", description = "Default: list the commands.")
    List<String> words = new ArrayList<>();

    @Override
    int run(CommandEnvironment context) {
        CommandLine command = RootCommand.commandLine("");
        for (String word : words) {
            Map<String, CommandLine> choices = command.getSubcommands();
            command = choices.get(word);
            if (command == null) {
                throw new InvalidValueException(
                        "Unknown command " + Values.quote(word) + "." + Spelling.hint(word, choices.keySet()));
            }
        }
        context.console()
                .result(command.getUsageMessage(context.console().ansi()).stripTrailing());
        return 0;
    }
}
