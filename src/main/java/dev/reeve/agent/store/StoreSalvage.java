package dev.reeve.agent.store;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.sql.Database;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Rebuilds stores in a scratch directory from any source that is still readable. It never changes a source. */
final class StoreSalvage {
    /**
     * A rebuilt store that loads, in the current format.
     *
     * @param source a description of its source, for messages
     * @param written when the source was last written
     * @param hasEvents false if the source's events were damaged
     */
    record Candidate(Path file, String source, Instant written, Optional<StoreStamp> stamp, boolean hasEvents) {}

    private interface SourceCopier {
        void into(Path database) throws IOException, SQLException;
    }

    private final Path scratch;
    private final List<Candidate> candidates = new ArrayList<>();
    private final List<String> rejections = new ArrayList<>();
    private int tried;

    StoreSalvage(Path scratch) {
        this.scratch = scratch;
    }

    /** Returns the candidates in the order in which their sources were tried. */
    List<Candidate> candidates() {
        return candidates;
    }

    /** Returns why the other sources were rejected. */
    List<String> rejections() {
        return rejections;
    }

    /** Tries a database file, together with its write-ahead log if it has one. */
    void tryFile(Path file) throws IOException {
        if (Files.isRegularFile(file) && Files.size(file) > 0) {
            attempt(file.toString(), Files.getLastModifiedTime(file).toInstant(), database -> {
                Files.copy(file, database);
                if (Files.isRegularFile(StoreFiles.walOf(file))) {
                    Files.copy(StoreFiles.walOf(file), StoreFiles.walOf(database));
                }
            });
        }
    }

    /** Tries a write-ahead log alone. It has every page written since the last checkpoint, which may be enough. */
    void tryLogAlone(Path wal) throws IOException {
        if (Files.isRegularFile(wal) && Files.size(wal) > 0) {
            attempt(wal.toString(), Files.getLastModifiedTime(wal).toInstant(), database -> {
                try (Database blank = Database.ofSqlite(database)) {
                    blank.script("PRAGMA journal_mode = WAL");
                }
                Files.copy(wal, StoreFiles.walOf(database));
            });
        }
    }

    void tryStreams(String source, InputStream store, @Nullable InputStream wal) throws IOException {
        attempt(source, Instant.now(), database -> {
            Files.copy(store, database);
            if (wal != null) {
                Files.copy(wal, StoreFiles.walOf(database));
            }
        });
    }

    /** Throws for an unsupported format, and for a failure that the source did not cause, such as a full disk. */
    private void attempt(String source, Instant written, SourceCopier copier) throws IOException {
        Path directory = scratch.resolve(Integer.toString(tried++));
        Path whole = directory.resolve("whole.db");
        Directories.createPrivate(directory);
        try {
            copier.into(directory.resolve("found.db"));
            try (Database found = Database.ofSqlite(directory.resolve("found.db"))) {
                int version = AgentStore.version(found);
                AgentStore.refuseUnsupported(Path.of(source), version);
                if (version <= 0) {
                    rejections.add(source + " does not contain a store");
                    return;
                }
                boolean hasEvents = StoreExport.write(found, whole, EventTable.KEPT);
                try (AgentStore store = AgentStore.open(whole)) {
                    AgentStore.Contents _ = store.load();
                }
                candidates.add(new Candidate(whole, source, written, StoreStamp.in(found), hasEvents));
            }
        } catch (UnusableStoreException damaged) {
            rejections.add(source + " has rows that cannot be read");
        } catch (SQLException failure) {
            if (!Database.isDamage(failure)) {
                throw new IOException("cannot work in " + scratch + ": " + Database.reason(failure), failure);
            }
            rejections.add(source + " cannot be read: " + Database.reason(failure));
        }
    }
}
