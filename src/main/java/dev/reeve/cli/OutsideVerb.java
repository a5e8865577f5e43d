package dev.reeve.cli;

/** A command that runs in a process of its own, and never in the agent. */
abstract class OutsideVerb extends Verb {
    @Override
    final Needs needs() {
        return Needs.OWN_PROCESS;
    }
}
