package dev.reeve.cli;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.List;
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
            CommandLine next = command.getSubcommands().get(word);
            if (next == null) {
                throw new InvalidValueException(describeUnknown(word, command));
            }
            command = next;
        }
        context.console()
                .result(command.getUsageMessage(context.console().ansi()).stripTrailing());
        return 0;
    }

    static String describeUnknown(String word, CommandLine parent) {
        return "Unknown command " + Values.quote(word) + "."
                + Spelling.hint(word, parent.getSubcommands().keySet());
    }
}
