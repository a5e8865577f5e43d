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

/** A new store, made of the best that is left of the old, which takes that one's place at the end. No agent may be running. */
public final class StoreRestoration implements Closeable {
    /** The copy is renewed at every change, so it is kept small. */
    public static final int EVENTS_IN_COPY = 1000;

    /**
     * What the new store was made of.
     *
     * @param current whether it is known to have every change
     * @param hasEvents false if those were damaged
     */
    public record Source(String name, Instant written, boolean current, boolean hasEvents) {}

    private final StoreFiles files;
    private final StoreSalvage salvage;
    private final Optional<StoreStamp> latest;
    private final Optional<StoreSalvage.Candidate> best;
    private final Path draft;

    /** With {@code from}, nothing else is tried. */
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
        // Of equals, the first stays.
        best = salvage.candidates().stream()
                .max(Comparator.comparingLong(candidate -> candidate
                        .stamp()
                        .filter(stamp -> last.isEmpty() || last.get().id().equals(stamp.id()))
                        .map(StoreStamp::serial)
                        .orElse(-1L)));
        draft = best.map(StoreSalvage.Candidate::file).orElse(files.scratch().resolve("empty.db"));
    }

    /** Throws unless a restoration could use the file. An agent may be running. */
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
                        .orElse(from + (Files.exists(from) ? " holds no store" : " does not exist")));
            }
            return;
        }
        if (open.store() != null) {
            salvage.tryStreams("the deleted file that the agent had open", open.store(), open.wal());
        }
        // Before the store itself, whose damage may lie in a value that still parses.
        salvage.tryFile(files.copy());
        salvage.tryFile(files.store());
        salvage.tryLogAlone(files.wal());
    }

    /** Empty if nothing was usable, so that the new store is empty. */
    public Optional<Source> source() {
        return best.map(candidate -> new Source(
                candidate.source(),
                candidate.written(),
                latest.isPresent()
                        && candidate
                                .stamp()
                                .filter(stamp -> stamp.covers(latest.get()))
                                .isPresent(),
                candidate.hasEvents()));
    }

    /** Why other sources were of no use. */
    public List<String> rejections() {
        return salvage.rejections();
    }

    /** For changes before it is installed. Close it first. */
    public AgentStore open() throws IOException {
        return AgentStore.open(draft);
    }

    /**
     * Returns the directory that has the old files, if there were any. The new copy comes first, so that a repair which is
     * cut short can be run again.
     */
    public Optional<Path> install() throws IOException {
        StoreStamp stamp = latest.map(StoreStamp::id)
                .map(this::after)
                .orElseGet(() -> after(StoreStamp.first().id()));
        Path copy = files.scratch().resolve("copy.db");
        try (Database database = Database.ofSqlite(draft)) {
            database.transaction(AgentStore.DURABLY, () -> stamp.writeTo(database));
            boolean _ = StoreExport.write(database, copy, EventTable.KEPT);
        } catch (SQLException failure) {
            throw AgentStore.failed("write to", draft, failure);
        }
        List<Path> old = new ArrayList<>(StoreFiles.partsOf(files.store()));
        if (Files.exists(files.copy())) {
            Path earlier = Files.copy(files.copy(), files.scratch().resolve("earlier-copy.db"));
            old.add(earlier);
        }
        Directories.rename(copy, files.copy());
        new StampFile(stamp, stamp.serial(), CurrentProcess.bootId()).write(files);
        Optional<Path> aside = files.setAside(old);
        Directories.rename(draft, files.store());
        return aside;
    }

    /** Past every stamp that is known, so that no earlier copy passes for the new store. */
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
