package dev.reeve.agent.handler;

import dev.reeve.agent.handler.AuditLog.Action;
import dev.reeve.api.SessionResult;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The sessions in progress, so that they can be counted and ended. */
final class OpenSessions {
    private static final Logger LOG = LoggerFactory.getLogger(OpenSessions.class);

    /** The exit code of a command that SIGHUP has ended. */
    private static final int HUNG_UP = 128 + 1;

    private record Session(
            Thread thread, Action action, CompletableFuture<String> endReason, CompletableFuture<Boolean> closed) {}

    private final Set<Session> open = new HashSet<>();

    synchronized int count() {
        return open.size();
    }

    /** Runs an audited session on this thread. Refuses if {@code limit} are open already. */
    SessionResult run(AuditLog audit, Action action, int limit, BackgroundTasks.Work<SessionResult> work)
            throws IOException, InterruptedException {
        Session session =
                new Session(Thread.currentThread(), action, new CompletableFuture<>(), new CompletableFuture<>());
        if (!admit(session, limit)) {
            String remedy = "End one, or raise exec.max_sessions in agent.yaml.";
            throw audit.refusal(
                    action, ErrorCode.UNAVAILABLE, "The limit of " + limit + " sessions at once is reached. " + remedy);
        }
        try {
            return audit.record(
                    action,
                    () -> runUntilEnded(session, work),
                    (entry, result) -> entry.complete(AuditLog.Stage.DONE, result.code(), result.note()));
        } finally {
            remove(session);
        }
    }

    private static SessionResult runUntilEnded(Session session, BackgroundTasks.Work<SessionResult> work)
            throws IOException, InterruptedException {
        try {
            return work.run();
        } catch (InterruptedException interrupted) {
            if (!session.endReason().isDone()) {
                throw interrupted;
            }
            return new SessionResult(
                    HUNG_UP, "was ended, because " + session.endReason().resultNow());
        }
    }

    private synchronized boolean admit(Session session, int limit) {
        return open.size() < limit && open.add(session);
    }

    private synchronized void remove(Session session) {
        open.remove(session);
        session.closed().complete(true);
    }

    /** Ends the matching sessions, and waits up to {@code timeout} for them to be cleaned up and audited. */
    void end(Predicate<Action> which, String reason, Duration timeout) throws InterruptedException {
        List<CompletableFuture<Boolean>> closed = new ArrayList<>();
        synchronized (this) {
            for (Session session : open) {
                if (which.test(session.action())) {
                    closed.add(session.closed());
                    if (session.endReason().complete(reason)) {
                        session.thread().interrupt();
                    }
                }
            }
        }
        if (!BackgroundTasks.awaitDone(CompletableFuture.allOf(closed.toArray(CompletableFuture<?>[]::new)), timeout)) {
            LOG.warn("some sessions have not ended within {}", Durations.format(timeout));
        }
    }
}
