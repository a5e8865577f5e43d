package dev.reeve.api;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.Project;
import java.io.IOException;
import java.time.Instant;
import java.util.Map;

/** Commands that run in a service's place while their caller is attached. Each step is audited. */
public interface SessionsApi {
    /** The right to one session, with one command in one run, for the user who asked. */
    record Grant(String grant, String session, Instant expires) {}

    /** For a command inside a running instance. */
    Grant grantExec(InstanceId id, Invocation invocation) throws IOException, InterruptedException;

    /** For a one-off copy of one of a project's services, whose program or image is fetched first with the logins in {@code environment}. */
    Grant grantRun(
            Project project,
            String service,
            boolean sharesData,
            Invocation invocation,
            Map<String, String> environment,
            AgentApi.Progress progress)
            throws IOException, InterruptedException;

    /** Uses the grant up, and returns when the command has ended. Interrupting the caller ends the command. */
    SessionResult attach(String grant, SessionClient peer) throws IOException, InterruptedException;
}
