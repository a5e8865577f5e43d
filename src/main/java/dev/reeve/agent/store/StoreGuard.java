package dev.reeve.agent.store;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.sql.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Protects a running agent's store. It stamps each change, schedules copies, and rewrites the store if its files are
 * deleted, replaced or overwritten. Only the thread that writes the store may call it.
 */
public final class StoreGuard {
    private static final Logger LOG = LoggerFactory.getLogger(StoreGuard.class);

    /** The state of the files after the agent's last commit. */
    private record Expected(FileState store, FileState wal) {
        static Expected of(StoreFiles files) throws IOException {
            return new Expected(FileState.of(files.store()), FileState.of(files.wal()));
        }

        /** Whether the files that the connection has open are unmodified, even if they were renamed or deleted. */
        boolean isUnwrittenIn(Expected now) {
            return (!store.isSameFile(now.store) || store.equals(now.store))
                    && (!wal.isSameFile(now.wal) || wal.equals(now.wal));
        }

        boolean hasSameFilesAs(Expected now) {
            return store.isSameFile(now.store) && wal.isSameFile(now.wal);
        }
    }

    private final StoreFiles files;
    private final Database database;
    private final BooleanSupplier ownsState;
    private final Runnable requestCheck;
    private final String bootId = CurrentProcess.bootId();
    private volatile Expected expected;
    private volatile boolean committing;
    private StoreCopier copier;
    private StoreStamp stamp;
    private long synced;
    private @Nullable String rewriteAlert;
    private @Nullable String currentFault;

    StoreGuard(StoreFiles files, Database database, BooleanSupplier ownsState, Runnable requestCheck)
            throws IOException, SQLException {
        this.files = files;
        this.database = database;
        this.ownsState = ownsState;
        this.requestCheck = requestCheck;
        StoreStamp stored = StoreStamp.in(database).orElseGet(StoreStamp::first);
        this.stamp = stored;
        this.synced = StampFile.read(files)
                .filter(last -> last.latest().id().equals(stored.id()))
                .map(last -> Math.min(last.synced(), stored.serial()))
                .orElse(0L);
        this.copier = new StoreCopier(files, this::filesAreIntact, requestCheck);
        this.expected = Expected.of(files);
    }

    /** Stamps a store that has no stamp yet, and starts the copier. On a full disk, the first change adds the stamp. */
    void start() {
        try {
            if (stamp.serial() == 0) {
                commit(true, true, () -> {});
            } else {
                writeStampFile();
            }
        } catch (SQLException | IOException failure) {
            LOG.warn("cannot stamp {} yet: {}", files.store(), Database.reason(failure));
        }
        copier.start();
    }

    /** Runs a transaction. {@code intent} says whether it changes data that exists only in the store. */
    void commit(boolean durable, boolean intent, Database.Work work) throws SQLException, IOException {
        verify();
        StoreStamp next = intent ? stamp.next() : stamp;
        committing = true;
        try {
            database.transaction(AgentStore.begin(durable), () -> {
                work.run();
                if (intent) {
                    next.writeTo(database);
                }
            });
        } finally {
            recordOwnWrites();
            committing = false;
        }
        stamp = next;
        if (intent) {
            synced = durable ? next.serial() : synced;
            writeStampFile();
            copier.copyNow();
        } else {
            copier.copyLater();
        }
    }

    /** Records the agent's writes. A file that was deleted or replaced during the commit still counts as changed. */
    private void recordOwnWrites() {
        try {
            Expected now = Expected.of(files);
            expected = new Expected(
                    now.store.isSameFile(expected.store) ? now.store : expected.store,
                    now.wal.isSameFile(expected.wal) ? now.wal : expected.wal);
        } catch (IOException failure) {
            LOG.debug("cannot check the store's files", failure);
        }
    }

    private void writeStampFile() {
        try {
            new StampFile(stamp, synced, bootId).write(files);
        } catch (IOException failure) {
            LOG.warn("cannot write {}: {}", files.stamp(), Errno.explain(failure));
        }
    }

    /** Called on the copier's thread, which must not mistake a commit in progress for a change by another program. */
    private boolean filesAreIntact() {
        try {
            Expected before = expected;
            Expected now = Expected.of(files);
            return before.equals(now) || (before.hasSameFilesAs(now) && (committing || !before.equals(expected)));
        } catch (IOException unknown) {
            return false;
        }
    }

    /** Checks the files, and rewrites the store if necessary. {@link #alert} reports the outcome. */
    public void check() {
        try {
            verify();
        } catch (IOException failure) {
            LOG.debug("the store is still unusable", failure);
        }
    }

    private void verify() throws IOException {
        Expected now = Expected.of(files);
        if (now.equals(expected)) {
            return;
        }
        String fault = describe(now);
        try {
            if (!ownsState.getAsBoolean()) {
                throw new IOException("the agent's lock file was also deleted or replaced");
            }
            boolean trusted = expected.isUnwrittenIn(now) || hasExpectedContents();
            if (trusted && expected.hasSameFilesAs(now) && now.store.size() >= expected.store.size()) {
                expected = now; // another program's checkpoint, for instance
            } else {
                Optional<Path> aside = rewrite(trusted);
                rewriteAlert = fault + " while the agent was running. The agent wrote the store again at "
                        + Instant.now().truncatedTo(ChronoUnit.SECONDS)
                        + (trusted ? ". Nothing was lost." : ", from its copy. Only events were lost.")
                        + aside.map(directory -> " The file that replaced it was moved to " + directory + ".")
                                .orElse("");
                LOG.warn(rewriteAlert);
            }
            currentFault = null;
        } catch (SQLException | IOException failure) {
            String why = fault + ", and cannot be written again: " + Database.reason(failure);
            if (currentFault == null) {
                LOG.error(why);
            }
            currentFault = why;
            throw new UnusableStoreException("cannot use its store: " + why, failure);
        }
    }

    private String describe(Expected now) {
        boolean inStore = !now.store.equals(expected.store);
        FileState before = inStore ? expected.store : expected.wal;
        FileState after = inStore ? now.store : now.wal;
        return (inStore ? files.store() : files.wal())
                + (!after.exists() ? " was deleted" : after.isSameFile(before) ? " was overwritten" : " was replaced");
    }

    /**
     * Whether the store still has the expected contents. The write-ahead log can hide an outdated file's stamp, so the
     * goals are also compared with those of the copy, if the copy is current.
     */
    private boolean hasExpectedContents() {
        try {
            database.script("PRAGMA shrink_memory"); // empties the page cache
            StoreStamp found = StoreStamp.in(database).orElse(new StoreStamp(stamp.id(), 0));
            if (!found.equals(stamp) || !StoreInspection.damageIn(database).isEmpty()) {
                return false;
            }
            if (!copyIsCurrent()) {
                return true;
            }
            try (Database copy = Database.readOnlySqlite(files.copy())) {
                return goalsIn(copy).equals(goalsIn(database));
            }
        } catch (SQLException unreadable) {
            return false;
        }
    }

    private static List<String> goalsIn(Database source) throws SQLException {
        return source.query("SELECT goal FROM goals ORDER BY project, service", row -> row.getString(1));
    }

    private boolean copyIsCurrent() {
        try (Database copy = Database.readOnlySqlite(files.copy())) {
            return StoreStamp.in(copy).equals(Optional.of(stamp));
        } catch (SQLException unusable) {
            return false;
        }
    }

    /** Rewrites the store. If another file had replaced it, returns the directory to which that file was moved. */
    private Optional<Path> rewrite(boolean fromConnection) throws IOException, SQLException {
        Path draft = files.scratch().resolve("agent.db");
        Directories.createPrivate(files.scratch());
        if (fromConnection) {
            boolean _ = StoreExport.write(database, draft, EventTable.KEPT);
        } else if (copyIsCurrent()) {
            try (Database copy = Database.ofSqlite(files.copy())) {
                boolean _ = StoreExport.write(copy, draft, EventTable.KEPT);
            }
        } else {
            throw new IOException("its recovery copy is out of date");
        }
        // On close, SQLite deletes the write-ahead log by name. So close the old connections first.
        boolean foreign = !fromConnection || !FileState.of(files.store()).isSameFile(expected.store);
        Optional<Path> aside = foreign ? files.setAside(List.of(files.store())) : Optional.empty();
        copier.stop();
        database.reopenSqlite(files.store(), () -> {
            for (Path part : StoreFiles.partsOf(files.store()).reversed()) {
                Files.deleteIfExists(part);
            }
            Directories.rename(draft, files.store());
        });
        AgentStore.migrate(database);
        copier = new StoreCopier(files, this::filesAreIntact, requestCheck);
        expected = Expected.of(files);
        writeStampFile();
        copier.start();
        FileTrees.remove(files.scratch());
        return aside;
    }

    public StoreFiles files() {
        return files;
    }

    /** Returns why changes cannot be stored, or empty while the store is usable. */
    public Optional<String> fault() {
        return Optional.ofNullable(currentFault);
    }

    /** Returns why the copy cannot be updated, or empty while copying works. */
    public Optional<String> copyFailure() {
        return copier.failure();
    }

    public Optional<String> alert() {
        String advice = ". Services are still supervised, but changes are refused. Run `reeve agent repair`.";
        return Optional.ofNullable(currentFault != null ? currentFault + advice : rewriteAlert);
    }

    void close() throws SQLException {
        if (ownsState.getAsBoolean()) {
            check();
        }
        copier.stop();
    }
}
