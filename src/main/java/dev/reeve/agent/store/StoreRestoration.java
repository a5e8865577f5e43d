package dev.reeve.agent.store;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.sql.Database;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds a new store from the best surviving source, and installs it. No agent may be running. */
public final class StoreRestoration implements Closeable {
    /** The copy is rewritten after every change, so it has to stay small. */
    public static final int EVENTS_IN_COPY = 1000;

    /**
     * The source that the new store was built from.
     *
     * @param current whether the source is known to contain every change
     * @param hasEvents false if its events were damaged
     */
    public record Source(String name, Instant written, boolean current, boolean hasEvents) {}

    private final StoreFiles files;
    private final StoreSalvage salvage;
    private final Optional<StoreStamp> latest;
    private final Optional<StoreSalvage.Candidate> best;
    private final Path draft;

    /** If {@code from} is given, it is the only source that is tried. */
    public StoreRestoration(StoreFiles files, OpenStoreFiles open, @Nullable Path from) throws IOException {
        this.files = files;
        FileTrees.remove(files.scratch());
        Directories.createPrivate(files.scratch());
        salvage = new StoreSalvage(files.scratch());
        try {
            gather(files, salvage, open, from);
        } catch (IOException failure) {
            FileTrees.remove(files.scratch());
            throw failure;
        }
        String bootId = CurrentProcess.bootId();
        Optional<StoreStamp> last = StampFile.read(files).map(file -> file.expectedIn(bootId));
        latest = last;
        // On a tie, the first candidate wins.
        best = salvage.candidates().stream()
                .max(Comparator.comparingLong(candidate -> candidate
                        .stamp()
                        .filter(stamp -> last.isEmpty() || last.get().id().equals(stamp.id()))
                        .map(StoreStamp::serial)
                        .orElse(-1L)));
        draft = best.map(StoreSalvage.Candidate::file).orElse(files.scratch().resolve("empty.db"));
    }

    /** Throws if the file cannot be used as a source. This is safe while an agent is running. */
    public static void expectStoreIn(Path file, StoreFiles files) throws IOException {
        Path trial = files.recovery().resolve("trial");
        FileTrees.remove(trial);
        try {
            gather(files, new StoreSalvage(trial), OpenStoreFiles.NONE, file);
        } finally {
            FileTrees.remove(trial);
        }
    }

    private static void gather(StoreFiles files, StoreSalvage salvage, OpenStoreFiles open, @Nullable Path from)
            throws IOException {
        if (from != null) {
            salvage.tryFile(from);
            if (salvage.candidates().isEmpty()) {
                throw new IOException(salvage.rejections().stream()
                        .findFirst()
                        .orElse(from + (Files.exists(from) ? " does not contain a store" : " does not exist")));
            }
            return;
        }
        if (open.store() != null) {
            salvage.tryStreams("the deleted file that the agent had open", open.store(), open.wal());
        }
        // Prefer the copy to the store, in which a damaged value might still parse.
        salvage.tryFile(files.copy());
        salvage.tryFile(files.store());
        salvage.tryLogAlone(files.wal());
    }

    /** Returns the chosen source. If none was usable, returns empty and the new store is empty. */
    public Optional<Source> source() {
        return best.map(candidate -> {
            boolean current = latest.flatMap(last -> candidate.stamp().filter(own -> own.covers(last)))
                    .isPresent();
            return new Source(candidate.source(), candidate.written(), current, candidate.hasEvents());
        });
    }

    /** Returns why the other sources were rejected. */
    public List<String> rejections() {
        return salvage.rejections();
    }

    /** Opens the new store for changes. Close it before calling {@link #install}. */
    public AgentStore open() throws IOException {
        return AgentStore.open(draft);
    }

    /**
     * Replaces the store, and returns the directory with the old files, if there were any. The new recovery copy is
     * installed first, so an interrupted repair can be run again.
     */
    public Optional<Path> install() throws IOException {
        StoreStamp stamp = after(latest.orElseGet(StoreStamp::first).id());
        Path copy = files.scratch().resolve("copy.db");
        try (Database database = Database.ofSqlite(draft)) {
            database.transaction(AgentStore.begin(true), () -> stamp.writeTo(database));
            boolean _ = StoreExport.write(database, copy, EventTable.KEPT);
        } catch (SQLException failure) {
            throw AgentStore.failed("write to", draft, failure);
        }
        List<Path> old = new ArrayList<>(StoreFiles.partsOf(files.store()));
        if (Files.exists(files.copy())) {
            old.add(Files.copy(files.copy(), files.scratch().resolve("earlier-copy.db")));
        }
        Directories.rename(copy, files.copy());
        new StampFile(stamp, stamp.serial(), CurrentProcess.bootId()).write(files);
        Optional<Path> aside = files.setAside(old);
        Directories.rename(draft, files.store());
        return aside;
    }

    /** Returns a stamp above all known stamps, so that no earlier copy can be mistaken for the new store. */
    private StoreStamp after(String id) {
        long serial = salvage.candidates().stream()
                .flatMap(candidate -> candidate.stamp().stream())
                .mapToLong(StoreStamp::serial)
                .reduce(latest.map(StoreStamp::serial).orElse(0L), Math::max);
        return new StoreStamp(id, serial + 1);
    }

    @Override
    public void close() throws IOException {
        FileTrees.remove(files.scratch());
    }
}
