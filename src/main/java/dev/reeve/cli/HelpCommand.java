package dev.reeve.cli;

import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "help", description = "Show a command's options and examples.")
final class HelpCommand extends Verb {
    @Parameters(paramLabel = "COMMAND", description = "Without any, list the commands.")
    List<String> words = new ArrayList<>();

    @Override
    Needs needs() {
        return Needs.NOTHING;
    }

    @Override
    int run(Context context) {
        CommandLine command = Root.commandLine("");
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
