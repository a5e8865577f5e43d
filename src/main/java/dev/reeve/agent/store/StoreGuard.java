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
 * Protects a running agent's store: stamps its changes, has it copied, and writes it again if its files are deleted,
 * replaced or overwritten. Only the thread that writes the store calls it.
 */
public final class StoreGuard {
    private static final Logger LOG = LoggerFactory.getLogger(StoreGuard.class);

    /** The files as the agent's last commit left them. */
    private record Expected(FileState store, FileState wal) {
        static Expected of(StoreFiles files) throws IOException {
            return new Expected(FileState.of(files.store()), FileState.of(files.wal()));
        }

        /** Whether the connection's own files are as they were, under whatever name. */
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
    private final Runnable doubt;
    private final String bootId = CurrentProcess.bootId();
    private volatile Expected expected;
    private volatile boolean committing;
    private StoreCopier copier;
    private StoreStamp stamp;
    private long synced;
    private @Nullable String rewritten;
    private @Nullable String lost;

    StoreGuard(StoreFiles files, Database database, BooleanSupplier ownsState, Runnable doubt)
            throws IOException, SQLException {
        this.files = files;
        this.database = database;
        this.ownsState = ownsState;
        this.doubt = doubt;
        StoreStamp stored = StoreStamp.in(database).orElseGet(StoreStamp::first);
        this.stamp = stored;
        this.synced = StampFile.read(files)
                .filter(last -> last.latest().id().equals(stored.id()))
                .map(last -> Math.min(last.synced(), stored.serial()))
                .orElse(0L);
        this.copier = new StoreCopier(files, this::filesAreIntact, doubt);
        this.expected = Expected.of(files);
    }

    /** Gives a store that has no stamp its first. On a full disk, that is left to the first change. */
    void start() {
        try {
            if (stamp.serial() == 0) {
                commit(AgentStore.DURABLY, true, true, () -> {});
            } else {
                writeStampFile();
            }
        } catch (SQLException | IOException failure) {
            LOG.warn("cannot stamp {} yet: {}", files.store(), Database.reason(failure));
        }
        copier.start();
    }

    /**
     * Runs a transaction.
     *
     * @param intent whether it changes what nothing but the store knows
     */
    void commit(String begin, boolean durable, boolean intent, Database.Work work) throws SQLException, IOException {
        verify();
        StoreStamp next = intent ? stamp.next() : stamp;
        committing = true;
        try {
            database.transaction(begin, () -> {
                work.run();
                if (intent) {
                    next.writeTo(database);
                }
            });
        } finally {
            noteOwnWrites();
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

    /** A file that was deleted or replaced during the commit stays unexpected. */
    private void noteOwnWrites() {
        try {
            Expected now = Expected.of(files);
            expected = new Expected(
                    now.store.isSameFile(expected.store) ? now.store : expected.store,
                    now.wal.isSameFile(expected.wal) ? now.wal : expected.wal);
        } catch (IOException failure) {
            LOG.debug("cannot look at the store's files", failure);
        }
    }

    private void writeStampFile() {
        try {
            new StampFile(stamp, synced, bootId).write(files);
        } catch (IOException failure) {
            LOG.warn("cannot write {}: {}", files.stamp(), Errno.explain(failure));
        }
    }

    /** For the copier's thread, to which a commit that is under way must not look like another program's doing. */
    private boolean filesAreIntact() {
        try {
            Expected before = expected;
            Expected now = Expected.of(files);
            return before.equals(now) || (before.hasSameFilesAs(now) && (committing || !before.equals(expected)));
        } catch (IOException unknown) {
            return false;
        }
    }

    /** Looks at the files, and writes the store again if need be. What came of that is in {@link #alert}. */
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
                throw new IOException("so was the agent's lock");
            }
            boolean trusted = expected.isUnwrittenIn(now) || readsAsBefore();
            if (trusted && expected.hasSameFilesAs(now) && now.store.size() >= expected.store.size()) {
                expected = now; // another program's checkpoint, for instance
            } else {
                Optional<Path> aside = rewrite(trusted);
                rewritten = fault + " under the running agent, which wrote the store again at "
                        + Instant.now().truncatedTo(ChronoUnit.SECONDS)
                        + (trusted ? ". Nothing was lost." : ", from its copy. Only events were lost.")
                        + aside.map(directory -> " What was in its place is in " + directory + ".")
                                .orElse("");
                LOG.warn(rewritten);
            }
            lost = null;
        } catch (SQLException | IOException failure) {
            String why = fault + ", and cannot be written again: " + Database.reason(failure);
            if (lost == null) {
                LOG.error(why);
            }
            lost = why;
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

    /** The log may hide an older file's stamp, so the goals are also compared with the copy's, if that is current. */
    private boolean readsAsBefore() {
        try {
            database.script("PRAGMA shrink_memory"); // empties the cache of pages
            if (!StoreInspection.damageIn(database).isEmpty()
                    || !StoreStamp.in(database)
                            .orElse(new StoreStamp(stamp.id(), 0))
                            .equals(stamp)) {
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

    /** Returns where the file went that had taken the store's place. */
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
            throw new IOException("its copy lacks the latest changes");
        }
        // SQLite deletes the log by name as it closes, so the old connections close before the new store has one.
        boolean foreign = !fromConnection || !FileState.of(files.store()).isSameFile(expected.store);
        Optional<Path> aside = foreign ? files.setAside(List.of(files.store())) : Optional.empty();
        copier.stop();
        database.reopenSqlite(files.store(), () -> {
            for (Path part : StoreFiles.partsOf(files.store()).reversed()) {
                Files.deleteIfExists(part);
            }
            Directories.rename(draft, files.store());
        });
        AgentStore.migrate(database, AgentStore.VERSION);
        copier = new StoreCopier(files, this::filesAreIntact, doubt);
        expected = Expected.of(files);
        writeStampFile();
        copier.start();
        FileTrees.remove(files.scratch());
        return aside;
    }

    public StoreFiles files() {
        return files;
    }

    /** Why no change can be stored; empty while the store is usable. */
    public Optional<String> fault() {
        return Optional.ofNullable(lost);
    }

    /** Why the copy is not being renewed; empty while it is. */
    public Optional<String> copyFailure() {
        return copier.failure();
    }

    public Optional<String> alert() {
        return fault().map(why ->
                        why + ". Services are still supervised, but changes are refused. Run `reeve agent repair`.")
                .or(() -> Optional.ofNullable(rewritten));
    }

    void close() throws SQLException {
        if (ownsState.getAsBoolean()) {
            check();
        }
        copier.stop();
    }
}
