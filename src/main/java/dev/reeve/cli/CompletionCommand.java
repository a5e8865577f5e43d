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
        description = "Print a shell completion script for commands, options and service names.",
        footer = """

                Examples:
                  source <(reeve completion bash)
                  source <(reeve completion zsh)
                  reeve completion fish | source""")
@Requires(Requirement.NOTHING)
final class CompletionCommand extends ExecutableCommand {
    static final List<String> SHELLS = List.of("bash", "zsh", "fish");

    @Parameters(paramLabel = "SHELL", description = "bash, zsh or fish.")
    String shell = "";

    @Override
    int run(CommandEnvironment context) throws IOException {
        try (InputStream script = requireNonNull(
                CompletionCommand.class.getResourceAsStream("completion." + Values.keyword(shell, SHELLS)))) {
            script.transferTo(context.console().stream());
        }
        return 0;
    }
}
