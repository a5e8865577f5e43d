package dev.reeve.api;

import java.util.OptionalInt;

/** Runs a thin client's command inside the agent. */
public interface CommandRunner {
    /** Returns the exit code; empty if the command must run in a JVM of the client's own build. */
    OptionalInt run(CommandContext caller, AgentApi agent, boolean sameBuild);
}
