package dev.reeve.server.fleet.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.sql.Database;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipException;
import tools.jackson.core.JacksonException;

/**
 * All of a fleet at one moment, in a form that either store takes.
 *
 * @param keys the server's own files, by name, without which the rest is of no use
 */
public record FleetBackup(
        int version,
        Map<String, String> keys,
        long seq,
        List<StoreEntry> records,
        List<JournalTable.Line> events,
        List<JournalTable.Line> audit) {
    private static final int VERSION = 1;
    private static final int HEAD_BYTES = 64;

    /** A restored fleet counts on from well past anything that was counted after its backup. */
    private static final long LEAP = 1L << 32;

    private record Versioned(int version) {}

    /** Servers may be running. */
    public static FleetBackup of(StoreAddress address, Map<String, String> keys) throws IOException {
        List<FleetBackup> taken = new ArrayList<>();
        try (FleetStore store = FleetStore.open(address)) {
            store.read(() -> {
                FleetStore.Tail all = store.after(FleetStore.Head.NONE, store.head(""));
                taken.add(new FleetBackup(
                        VERSION,
                        keys,
                        all.head().seq(),
                        all.entries().stream()
                                .filter(entry -> entry.value() != null)
                                .toList(),
                        all(store.events()),
                        all(store.audit())));
            });
            return taken.getFirst();
        } catch (SQLException failure) {
            throw new IOException("cannot read " + address + ": " + Database.reason(failure), failure);
        }
    }

    private static List<JournalTable.Line> all(JournalTable journal) throws SQLException {
        return journal.between(0, Long.MAX_VALUE, Integer.MAX_VALUE, null, List.of());
    }

    /** All or nothing. Without {@code force}, a store that has a record of one of the kinds that {@code matter} is refused. */
    public void restoreTo(StoreAddress address, Set<String> matter, boolean force) throws IOException {
        try (FleetStore store = FleetStore.open(address)) {
            store.locked(head -> {
                if (!force
                        && store.after(FleetStore.Head.NONE, head).entries().stream()
                                .anyMatch(entry -> matter.contains(entry.kind()))) {
                    throw new RefusedException(
                            ErrorCode.CONFLICT,
                            address + " holds a fleet already. To replace all of that, add --force.");
                }
                store.replaceAll(Math.max(seq, head.seq()) + LEAP, records);
                store.events().replaceAll(events);
                store.audit().replaceAll(audit);
            });
        } catch (SQLException failure) {
            throw new IOException("cannot write to " + address + ": " + Database.reason(failure), failure);
        }
    }

    public void writeTo(OutputStream output) throws IOException {
        try (OutputStream packed = new GZIPOutputStream(output)) {
            packed.write(Json.write(this).getBytes(UTF_8));
        }
    }

    /** Whether a file begins as a backup does, of whichever version. */
    public static boolean isOne(Path file) {
        try (InputStream packed = Files.newInputStream(file);
                InputStream plain = new GZIPInputStream(packed)) {
            return new String(plain.readNBytes(HEAD_BYTES), UTF_8).matches("(?s)\\{\"version\":\\d+,\"keys\":\\{.*");
        } catch (IOException other) {
            return false;
        }
    }

    /** The checksum of gzip tells one that was cut short or damaged. */
    public static FleetBackup read(InputStream input) throws IOException {
        try {
            String text = new String(new GZIPInputStream(input).readAllBytes(), UTF_8);
            int version = Json.read(text, Versioned.class).version();
            if (version > VERSION) {
                throw new IOException("the backup has format " + version + ", from a newer Reeve; use that");
            }
            FleetBackup backup = Json.read(text, FleetBackup.class);
            if (Stream.of(backup.keys, backup.records, backup.events, backup.audit)
                    .anyMatch(Objects::isNull)) {
                throw new ZipException();
            }
            return backup;
        } catch (ZipException | EOFException | JacksonException damaged) {
            throw new IOException("that is not a whole backup from `reeve server backup`", damaged);
        }
    }
}
