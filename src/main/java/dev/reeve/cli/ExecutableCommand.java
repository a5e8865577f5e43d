package dev.reeve.cli;

import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** A command that does something. */
@Command(sortOptions = false, abbreviateSynopsis = true)
abstract class ExecutableCommand {
    enum Needs {
        NOTHING,
        /** An agent of any build. One that is stopped is not started for this. */
        RUNNING_AGENT,
        /** An agent of this build, which is started if need be. */
        CURRENT_AGENT,
        /** To run outside the agent. */
        OWN_PROCESS
    }

    @Mixin
    CommonOptions common = new CommonOptions();

    abstract Needs needs();

    /** Returns the exit code. */
    abstract int run(CommandEnvironment context) throws IOException, InterruptedException;
}
