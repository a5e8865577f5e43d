package dev.reeve.cli;

import dev.reeve.api.TerminalInput;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.cli.top.TopView;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "top",
        description = {
            "Watch services and their logs in the terminal, and start or stop them.",
            "Outside a project's directory, shows all projects."
        },
        footer = """

                Keys:
                  arrows, j, k   choose a service       s   start
                  /              filter by name         x   stop
                  o              change the order       r   restart
                  q              quit""")
final class TopCommand extends MonitoringCommand {
    @Mixin
    ProjectOptions.WithShortFile project = new ProjectOptions.WithShortFile();

    @Option(
            names = {"-a", "--all"},
            description = "Show every project.")
    boolean all;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        TerminalInput keyboard = context.withOwnKeyboard().caller().keyboard();
        if (!keyboard.isTerminal() || !context.caller().terminal().out()) {
            throw new InvalidValueException("`reeve top` needs a terminal. For a script, use `reeve status --json`.");
        }
        RequestHandler handler = handler(context);
        ProjectFinder finder =
                new ProjectFinder(new CommandEnvironment(context.caller(), context.console(), handler), project);
        String name = all ? null : finder.find().orElse(null);
        boolean coloured = context.console().outStyle().coloured();
        new TopView(handler, name, fleet.namesFleet(context), coloured)
                .run(keyboard, context.caller().out());
        return 0;
    }
}
