package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** A command that can be run. It gets its own process unless it declares another {@link Requirement}. */
@Command(sortOptions = false, abbreviateSynopsis = true)
@Requires(Requirement.OWN_PROCESS)
abstract class ExecutableCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    final Requirement requirement() {
        return requireNonNull(getClass().getAnnotation(Requires.class)).value();
    }

    /** Returns the exit code. */
    abstract int run(CommandEnvironment context) throws IOException, InterruptedException;
}
