package dev.reeve.server.fleet;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.sql.Database;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.PendingWrites;
import dev.reeve.server.fleet.scheduler.Scheduler;
import dev.reeve.server.fleet.store.FleetStore;
import dev.reeve.server.fleet.store.StoreAddress;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one thread that touches the {@link Ledger} and the store. Changes that arrive together share a transaction, in
 * which the scheduler runs for every project that they touch. A change that fails is undone alone. While the store is
 * unreachable, every task throws {@link ConnectionLostException}.
 */
final class LedgerLoop {
    private static final Logger LOG = LoggerFactory.getLogger(LedgerLoop.class);
    private static final int MAX_QUEUED = 65_536;
    private static final int MAX_PER_TURN = 512;
    private static final long MAX_SLEEP_MILLIS = 1000;

    /** Starts the monotonic clock at the wall clock's time, so that the servers' clocks roughly agree. */
    private static final long CLOCK_OFFSET = System.currentTimeMillis() - CurrentProcess.monotonicMillis();

    /** A task must be quick. If it throws, its changes are undone. */
    interface Task<T> {
        T run(Ledger ledger, MonotonicTime now) throws IOException;
    }

    interface Query<T> {
        T run(FleetStore store) throws SQLException;
    }

    /** Called on this thread, so it must not block. */
    interface Observer {
        /** Called after each turn, with the nodes that may have updates to receive. */
        default void nodesChanged(Ledger ledger, Set<String> nodes) {}

        /** The state that nodes have received may be outdated, and no updates can be sent. */
        default void disrupted() {}

        Observer NONE = new Observer() {};
    }

    private enum Access {
        MEMORY,
        LATEST,
        LOCK
    }

    private interface Work<T> {
        T run(FleetStore store, Ledger ledger, MonotonicTime now) throws IOException, SQLException;
    }

    private record Job<T>(Access access, Work<T> work, CompletableFuture<T> answer) {
        /** Returns an action that completes the job's future. */
        Runnable run(FleetStore store, Ledger ledger) throws SQLException {
            PendingWrites.Mark before = ledger.pendingWrites().mark();
            try {
                T value = work.run(store, ledger, now());
                if (access == Access.LOCK) {
                    Scheduler.scheduleCommand(ledger, before, now());
                }
                return () -> answer.complete(value);
            } catch (IOException | RuntimeException | StackOverflowError failure) {
                ledger.pendingWrites().undo(before);
                return () -> answer.completeExceptionally(failure);
            }
        }
    }

    private final StoreAddress address;
    private final int logLength;
    private final BlockingQueue<Job<?>> inbox = new LinkedBlockingQueue<>(MAX_QUEUED);
    private final AtomicBoolean commitNotified = new AtomicBoolean();
    private volatile CompletableFuture<Boolean> nextChange = new CompletableFuture<>();
    private volatile MonotonicTime availableSince = MonotonicTime.NEVER;
    private volatile boolean lastWriteFailed;
    private Ledger ledger = new Ledger();
    private @Nullable FleetStore store;
    private MonotonicTime failedAt = new MonotonicTime(0);
    private String outage = "";

    LedgerLoop(StoreAddress address, int logLength) {
        this.address = address;
        this.logLength = logLength;
    }

    static MonotonicTime now() {
        return new MonotonicTime(CLOCK_OFFSET + CurrentProcess.monotonicMillis());
    }

    void start(Observer observer) {
        Threads.platform("fleet").start(Threads.untilInterrupted(() -> run(observer)));
    }

    /** Returns when the change and its scheduling are on disk. */
    <T> T change(Task<T> task) throws IOException, InterruptedException {
        return submit(Access.LOCK, (_, records, now) -> task.run(records, now));
    }

    /** The task sees every change that any server had acknowledged when this was called. */
    <T> T read(Task<T> task) throws IOException, InterruptedException {
        return submit(Access.LATEST, (_, records, now) -> task.run(records, now));
    }

    /** The task sees only committed state, though perhaps not the latest. */
    <T> T peek(Task<T> task) throws IOException, InterruptedException {
        return submit(Access.MEMORY, (_, records, now) -> task.run(records, now));
    }

    <T> T query(Query<T> query) throws IOException, InterruptedException {
        return submit(Access.LATEST, (opened, _, _) -> query.run(opened));
    }

    /** Call when another server has committed a change. */
    void notifyCommit() {
        if (!commitNotified.getAndSet(true)
                && !inbox.offer(new Job<>(Access.LATEST, (_, _, _) -> true, new CompletableFuture<>()))) {
            commitNotified.set(false);
        }
    }

    Future<Boolean> nextChange() {
        return nextChange;
    }

    /** Since when the store has worked without a break. A node's silence before that does not count. */
    MonotonicTime availableSince() {
        return availableSince;
    }

    /** Whether the store has refused a write, and has accepted none since. */
    boolean lastWriteFailed() {
        return lastWriteFailed;
    }

    private <T> T submit(Access access, Work<T> work) throws IOException, InterruptedException {
        Job<T> job = new Job<>(access, work, new CompletableFuture<>());
        inbox.put(job);
        return BackgroundTasks.resultOf(job.answer());
    }

    private void run(Observer observer) throws InterruptedException {
        while (true) {
            List<Job<?>> jobs = new ArrayList<>();
            long sleep = Math.min(MAX_SLEEP_MILLIS, alarm().since(now()).toMillis());
            Optional.ofNullable(inbox.poll(sleep, TimeUnit.MILLISECONDS)).ifPresent(jobs::add);
            inbox.drainTo(jobs, MAX_PER_TURN);
            commitNotified.set(false);
            turn(jobs, observer);
        }
    }

    private MonotonicTime alarm() {
        return ledger.alarms().values().stream()
                .reduce(MonotonicTime.NEVER, MonotonicTime::orEarlier)
                .orLater(failedAt.plus(Duration.ofMillis(MAX_SLEEP_MILLIS)));
    }

    private void turn(List<Job<?>> jobs, Observer observer) {
        FleetStore.Head before = ledger.pendingWrites().head();
        try {
            FleetStore opened = connect();
            List<Job<?>> changes =
                    jobs.stream().filter(job -> job.access() == Access.LOCK).toList();
            if (!changes.isEmpty() || alarm().hasCome(now())) {
                commit(opened, changes, observer);
            } else if (before.equals(FleetStore.Head.NONE)
                    || jobs.stream().anyMatch(job -> job.access() == Access.LATEST)) {
                follow(opened.follow(before), observer);
                if (!ledger.dirtyProjects().isEmpty()) {
                    commit(opened, List.of(), observer);
                }
            }
            observer.nodesChanged(ledger, ledger.takeDirtyNodes());
            for (Job<?> job : jobs) {
                if (job.access() != Access.LOCK) {
                    job.run(opened, ledger).run();
                }
            }
        } catch (SQLException failure) {
            disconnect(failure, observer);
            jobs.forEach(job -> job.answer().completeExceptionally(new ConnectionLostException(outage, failure)));
        }
        if (!ledger.pendingWrites().head().equals(before)) {
            CompletableFuture<Boolean> changed = nextChange;
            nextChange = new CompletableFuture<>();
            changed.complete(true);
        }
    }

    private void commit(FleetStore opened, List<Job<?>> changes, Observer observer) throws SQLException {
        List<Runnable> answers = new ArrayList<>();
        try {
            FleetStore.Head head = opened.write(ledger.pendingWrites().head(), tail -> {
                follow(tail, observer);
                for (Job<?> job : changes) {
                    answers.add(job.run(opened, ledger));
                }
                Scheduler.schedule(ledger, now());
                return ledger.pendingWrites().commit(logLength);
            });
            lastWriteFailed &= head.equals(ledger.pendingWrites().head());
            ledger.follow(head, List.of());
            answers.forEach(Runnable::run);
        } catch (SQLException failure) {
            if (!FleetStore.isAboutData(failure)) {
                lastWriteFailed = true;
                throw failure;
            }
            commitEach(opened, changes, observer, failure);
        } catch (RuntimeException bug) {
            commitEach(opened, changes, observer, bug);
        }
    }

    /** One change that the store rejects must not fail the others in its transaction. */
    private void commitEach(FleetStore opened, List<Job<?>> changes, Observer observer, Exception failure)
            throws SQLException {
        ledger.pendingWrites().undo(PendingWrites.Mark.START);
        if (changes.size() > 1) {
            for (Job<?> job : changes) {
                commit(opened, List.of(job), observer);
            }
            return;
        }
        LOG.error("a change could not be stored", failure);
        failedAt = now();
        changes.forEach(job ->
                job.answer().completeExceptionally(new IOException("The server could not do this. Its log says why.")));
    }

    private void follow(FleetStore.Tail tail, Observer observer) {
        if (tail.whole()) {
            ledger = new Ledger();
            availableSince = now();
            observer.disrupted();
        }
        ledger.follow(tail.head(), tail.entries());
    }

    private FleetStore connect() throws SQLException {
        if (store == null) {
            store = FleetStore.open(address);
            availableSince = now();
            outage = "";
            LOG.info("the fleet is stored in {}", address);
        }
        return store;
    }

    /** A commit whose response was lost may have been stored. In that case it is read back from the log. */
    private void disconnect(Exception failure, Observer observer) {
        ledger.pendingWrites().undo(PendingWrites.Mark.START);
        Optional.ofNullable(store).ifPresent(FleetStore::close);
        store = null;
        availableSince = MonotonicTime.NEVER;
        failedAt = now();
        String firstLine = Database.reason(failure).lines().findFirst().orElse("");
        String reason = "it cannot use its store, " + address + ": " + Values.asClause(firstLine);
        if (!reason.equals(outage)) {
            LOG.warn("the fleet is out of service, because {}", reason);
        }
        outage = reason;
        observer.disrupted();
    }
}
