package dev.reeve.agent.store;

import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.sql.Database;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a recent copy of the store. It uses a separate thread and connection, so the event loop never waits for it. The
 * connection is opened together with the store's and stays open, because one opened later could pair a different file
 * with the store's write-ahead log.
 */
final class StoreCopier {
    private static final Logger LOG = LoggerFactory.getLogger(StoreCopier.class);
    private static final long NEVER = Long.MAX_VALUE;

    /** The delay for changes that run records also contain, and before a retry after a failure. */
    private static final Duration LONG_DELAY = Duration.ofSeconds(30);

    private static final Duration CHECK_PAUSE = Duration.ofSeconds(5);
    private static final Duration EXPIRY_PAUSE = Duration.ofHours(1);
    private static final Duration MIN_PAUSE = Duration.ofMillis(50);
    private static final Duration MAX_PAUSE = Duration.ofSeconds(1);

    /** The pause after a copy, as a multiple of the time that the copy took. */
    private static final int PAUSE_FACTOR = 4;

    private final StoreFiles files;
    private final Database reader;
    private final BooleanSupplier filesAreIntact;
    private final Runnable requestCheck;
    private final Thread thread = Threads.platform("store copy").unstarted(Threads.untilInterrupted(this::run));
    private final Semaphore requests = new Semaphore(0);
    private final AtomicLong dueAt = new AtomicLong(0);
    private volatile boolean stopping;
    private volatile @Nullable String failure;

    /** The copier's thread calls {@code requestCheck} for as long as the store's files look changed from outside. */
    StoreCopier(StoreFiles files, BooleanSupplier filesAreIntact, Runnable requestCheck) throws SQLException {
        this.files = files;
        this.filesAreIntact = filesAreIntact;
        this.requestCheck = requestCheck;
        this.reader = Database.ofSqlite(files.store());
        reader.script("PRAGMA busy_timeout = 2000; PRAGMA temp_store = MEMORY");
        int _ = AgentStore.version(reader); // the first read opens the write-ahead log
    }

    void start() {
        thread.start();
    }

    void copyNow() {
        dueAt.set(0);
        requests.release();
    }

    void copyLater() {
        dueAt.accumulateAndGet(CurrentProcess.monotonicMillis() + LONG_DELAY.toMillis(), Math::min);
    }

    /** Returns why the last copy failed, or empty if it succeeded. */
    Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    private void run() throws InterruptedException {
        long expireAt = 0;
        while (!stopping) {
            long began = CurrentProcess.monotonicMillis();
            if (!filesAreIntact.getAsBoolean()) {
                requestCheck.run();
            } else if (dueAt.get() <= began) {
                copy();
                long took = CurrentProcess.monotonicMillis() - began;
                pause(Math.clamp(PAUSE_FACTOR * took, MIN_PAUSE.toMillis(), MAX_PAUSE.toMillis()));
                continue;
            }
            if (began >= expireAt) {
                expireAt = began + EXPIRY_PAUSE.toMillis();
                expire();
            }
            // A checkpoint briefly makes the files look changed, so a pending copy is retried soon.
            Duration pause = dueAt.get() <= began ? MAX_PAUSE : CHECK_PAUSE;
            boolean _ = requests.tryAcquire(stopping ? 0 : pause.toMillis(), TimeUnit.MILLISECONDS);
            requests.drainPermits();
        }
    }

    private void pause(long millis) throws InterruptedException {
        long until = CurrentProcess.monotonicMillis() + millis;
        while (!stopping && CurrentProcess.monotonicMillis() < until) {
            boolean _ = requests.tryAcquire(until - CurrentProcess.monotonicMillis(), TimeUnit.MILLISECONDS);
        }
    }

    private void copy() {
        Path draft = files.copy().resolveSibling(files.copy().getFileName() + ".new");
        dueAt.set(NEVER);
        try {
            files.createRecovery();
            boolean _ = StoreExport.write(reader, draft, StoreRestoration.EVENTS_IN_COPY);
            reader.script("PRAGMA shrink_memory");
            if (filesAreIntact.getAsBoolean()) {
                Directories.rename(draft, files.copy());
            } else {
                StoreFiles.delete(draft);
                dueAt.set(0);
            }
            failure = null;
        } catch (SQLException | IOException cause) {
            if (failure == null) {
                LOG.warn("cannot copy the store to {} yet: {}", files.copy(), Database.reason(cause));
            }
            failure = Database.reason(cause);
            copyLater();
        }
    }

    private void expire() {
        try {
            files.expireSetAside(Instant.now());
        } catch (IOException cause) {
            LOG.warn("cannot remove the files that were set aside in {}: {}", files.recovery(), cause.getMessage());
        }
    }

    /** Waits for a copy in progress, and then makes a final copy if any changes are not copied yet. */
    void stop() throws SQLException {
        stopping = true;
        requests.release();
        Threads.joinUninterruptibly(thread);
        boolean interrupted = Thread.interrupted();
        try (reader) {
            if (dueAt.get() != NEVER && filesAreIntact.getAsBoolean()) {
                copy();
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
