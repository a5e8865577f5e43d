package dev.reeve.agent.http;

import dev.reeve.api.CommandContext;
import dev.reeve.api.request.RequestHandler;
import java.util.OptionalInt;

/** Runs a thin client's command inside the agent. */
public interface CommandRunner {
    /** Returns the exit code; empty if the command must run in a JVM of the client's own build. */
    OptionalInt run(CommandContext context, RequestHandler agent, boolean sameBuild);
}
