package dev.reeve.api.request;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.manifest.ProjectName;
import java.io.IOException;
import java.util.Optional;

/**
 * The base of the agent's handler and the fleet's. Every request passes the same steps here, whichever API it came
 * through: rights, validation, ownership and audit.
 *
 * @param <A> the handler's kind of audit entry
 */
public abstract class GuardedHandler<A extends AuditEntry> {
    /** The only way to reach this handler's operations. */
    public final RequestHandler forCaller(Caller caller) {
        return (request, call) -> {
            authorize(request, caller);
            Optional.ofNullable(request.project()).ifPresent(ProjectName::check);
            request.validate();
            checkOwnership(request, caller);
            A audit = beginAudit(request, caller);
            try {
                Reply reply = execute(request, call.from(caller), audit);
                audit.done("");
                return reply;
            } catch (IOException | InterruptedException | RuntimeException failure) {
                audit.failed(failure);
                throw failure;
            }
        };
    }

    private void authorize(Request<?> request, Caller caller) throws IOException, InterruptedException {
        if (!caller.has(request.operation().right())) {
            auditDenial(request, caller);
            throw new RefusedException(ErrorCode.FORBIDDEN, "The credential " + caller.user() + " is read-only.");
        }
    }

    /**
     * Refuses a request for a project or volume that belongs to someone else. Which manifest owns a project can change
     * at any time, so that is checked in the transaction of the change instead.
     */
    protected abstract void checkOwnership(Request<?> request, Caller caller) throws IOException, InterruptedException;

    /** Records a request that the caller had no right to make. */
    protected abstract void auditDenial(Request<?> request, Caller caller) throws IOException, InterruptedException;

    protected abstract A beginAudit(Request<?> request, Caller caller) throws IOException;

    protected abstract Reply execute(Request<?> request, CallContext call, A audit)
            throws IOException, InterruptedException;
}
