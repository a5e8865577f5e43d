package dev.reeve.agent.handler;

import dev.reeve.api.SessionResult;
import dev.reeve.base.concurrent.BackgroundTasks;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Predicate;

/** The sessions in progress, so that they can be counted and ended. */
final class OpenSessions {
    private static final int HUNG_UP = 128 + 1;

    private record Open(
            Thread thread,
            AuditLog.Action act,
            CompletableFuture<String> endedBecause,
            CompletableFuture<Boolean> over) {}

    private final Set<Open> open = new HashSet<>();

    synchronized int count() {
        return open.size();
    }

    /** Runs an audited session on this thread. Empty if {@code limit} are open already. */
    Optional<SessionResult> run(
            AuditLog audit, AuditLog.Action act, int limit, BackgroundTasks.Work<SessionResult> work)
            throws IOException, InterruptedException {
        Open session = new Open(Thread.currentThread(), act, new CompletableFuture<>(), new CompletableFuture<>());
        if (!admit(session, limit)) {
            return Optional.empty();
        }
        try {
            return Optional.of(audit.record(
                    act, () -> endable(session, work), end -> new AuditLog.Result(end.code(), end.note())));
        } finally {
            remove(session);
        }
    }

    private static SessionResult endable(Open session, BackgroundTasks.Work<SessionResult> work)
            throws IOException, InterruptedException {
        try {
            return work.run();
        } catch (InterruptedException interrupted) {
            if (!session.endedBecause().isDone()) {
                throw interrupted;
            }
            return new SessionResult(
                    HUNG_UP, "was ended, because " + session.endedBecause().resultNow());
        }
    }

    private synchronized boolean admit(Open session, int limit) {
        return open.size() < limit && open.add(session);
    }

    private synchronized void remove(Open session) {
        open.remove(session);
        session.over().complete(true);
    }

    /** The result completes when the sessions have been cleaned up and audited. */
    synchronized Future<?> end(Predicate<AuditLog.Action> which, String because) {
        List<Open> ending =
                open.stream().filter(session -> which.test(session.act())).toList();
        ending.stream()
                .filter(session -> session.endedBecause().complete(because))
                .forEach(session -> session.thread().interrupt());
        return CompletableFuture.allOf(ending.stream().map(Open::over).toArray(CompletableFuture<?>[]::new));
    }
}
