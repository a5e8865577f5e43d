package dev.reeve.cli;

import dev.reeve.api.Keyboard;
import dev.reeve.api.Oversight;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.top.Top;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "top",
        description = {
            "Watch services and their logs in the terminal, and start or stop them.",
            "Outside any project's folder, shows those of all projects."
        },
        footer = """

                Keys:
                  arrows, j, k   choose a service       s   start
                  /              filter by name         x   stop
                  o              change the order       r   restart
                  q              quit""")
final class TopCommand extends OversightVerb {
    @Mixin
    ProjectOptions.WithShortFile project = new ProjectOptions.WithShortFile();

    @Option(
            names = {"-a", "--all"},
            order = 1,
            description = "Show every project.")
    boolean all;

    @Override
    int run(Context context) throws IOException, InterruptedException {
        Keyboard keyboard = context.withOwnKeyboard().caller().keyboard();
        if (!keyboard.isTerminal() || !context.caller().terminal().out()) {
            throw new InvalidValueException("`reeve top` needs a terminal. For a script, use `reeve status --json`.");
        }
        Oversight oversight = oversight(context);
        String name = all
                ? null
                : new ProjectFinder(context, project).find(oversight.projects()).orElse(null);
        new Top(oversight, name, context.console().outStyle().coloured())
                .run(keyboard, context.caller().out());
        return 0;
    }
}
