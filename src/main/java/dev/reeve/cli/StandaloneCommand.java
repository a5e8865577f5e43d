package dev.reeve.cli;

/** A command that runs in a process of its own, and never in the agent. */
abstract class StandaloneCommand extends ExecutableCommand {
    @Override
    final Needs needs() {
        return Needs.OWN_PROCESS;
    }
}
