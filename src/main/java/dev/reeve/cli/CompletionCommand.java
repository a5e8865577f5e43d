package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Values;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "completion",
        description = "Print a script that has a shell complete commands, options and service names.",
        footer = """

                Examples:
                  source <(reeve completion bash)
                  source <(reeve completion zsh)
                  reeve completion fish | source""")
final class CompletionCommand extends ExecutableCommand {
    static final List<String> SHELLS = List.of("bash", "zsh", "fish");

    @Parameters(paramLabel = "SHELL", description = "bash, zsh or fish.")
    String shell = "";

    @Override
    Needs needs() {
        return Needs.NOTHING;
    }

    @Override
    int run(CommandEnvironment context) throws IOException {
        try (InputStream script = requireNonNull(
                CompletionCommand.class.getResourceAsStream("completion." + Values.keyword(shell, SHELLS)))) {
            script.transferTo(context.console().stream());
        }
        return 0;
    }
}
