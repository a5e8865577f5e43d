package dev.reeve.api.request;

import dev.reeve.api.Invocation;
import dev.reeve.api.SessionGrant;
import dev.reeve.api.SessionResult;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.Project;
import java.util.Map;

/** {@code exec} and {@code run}. The caller first gets a grant, and then attaches to it with its streams. */
public sealed interface SessionRequest<R> extends Request<R> {
    /** For a command inside a running instance. */
    @Operation(right = Right.ADMINISTER, tag = "GrantExec", audit = "exec", repeatable = true)
    record GrantExec(InstanceId id, Invocation invocation) implements SessionRequest<SessionGrant> {
        @Override
        public String project() {
            return id.project();
        }
    }

    /** For a one-off copy of a service. Its program or image is fetched first, with the logins in {@code environment}. */
    @Operation(right = Right.ADMINISTER, audit = "run")
    record GrantRun(
            Project manifest,
            String service,
            boolean sharesData,
            Invocation invocation,
            Map<String, String> environment)
            implements SessionRequest<SessionGrant> {
        @Override
        public String project() {
            return manifest.name();
        }
    }

    /** Uses up the grant, and returns when the command has ended. Interrupting the caller ends the command. */
    @Operation(right = Right.ADMINISTER, tag = "Attach", audit = "exec")
    record Attach(String grant) implements SessionRequest<SessionResult> {}
}
