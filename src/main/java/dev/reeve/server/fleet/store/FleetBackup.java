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
 * A snapshot of a fleet, which can be restored to SQLite or PostgreSQL.
 *
 * @param keys the server's key files by name, without which the records are useless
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

    /** A restore skips this many sequence numbers, to pass any that were used after the backup. */
    private static final long SEQ_GAP = 1L << 32;

    private record Versioned(int version) {}

    /** Takes a backup. Servers may be running. */
    public static FleetBackup of(StoreAddress address, Map<String, String> keys) throws IOException {
        List<FleetBackup> taken = new ArrayList<>();
        try (FleetStore store = FleetStore.open(address)) {
            store.read(() -> {
                FleetStore.Tail all = store.after(FleetStore.Head.NONE, store.head(""));
                List<StoreEntry> records = all.entries().stream()
                        .filter(entry -> entry.value() != null)
                        .toList();
                long seq = all.head().seq();
                taken.add(new FleetBackup(VERSION, keys, seq, records, all(store.events()), all(store.audit())));
            });
            return taken.getFirst();
        } catch (SQLException failure) {
            throw new IOException("cannot read " + address + ": " + Database.reason(failure), failure);
        }
    }

    private static List<JournalTable.Line> all(JournalTable journal) throws SQLException {
        return journal.between(0, Long.MAX_VALUE, Integer.MAX_VALUE, null, List.of());
    }

    /** Restores atomically. Without {@code force}, refuses a store with a record of the protected kinds. */
    public void restoreTo(StoreAddress address, Set<String> protectedKinds, boolean force) throws IOException {
        try (FleetStore store = FleetStore.open(address)) {
            store.locked(head -> {
                if (!force
                        && store.after(FleetStore.Head.NONE, head).entries().stream()
                                .anyMatch(entry -> protectedKinds.contains(entry.kind()))) {
                    throw new RefusedException(
                            ErrorCode.CONFLICT, address + " already contains a fleet. To replace it, add --force.");
                }
                store.replaceAll(Math.max(seq, head.seq()) + SEQ_GAP, records);
                store.events().replaceAll(events);
                store.audit().replaceAll(audit);
            });
        } catch (SQLException failure) {
            throw new IOException("cannot write to " + address + ": " + Database.reason(failure), failure);
        }
    }

    public void writeTo(OutputStream output) throws IOException {
        try (OutputStream compressed = new GZIPOutputStream(output)) {
            compressed.write(Json.write(this).getBytes(UTF_8));
        }
    }

    /** Returns true if the file starts like a backup of any version. */
    public static boolean isBackup(Path file) {
        try (InputStream compressed = Files.newInputStream(file);
                InputStream plain = new GZIPInputStream(compressed)) {
            return new String(plain.readNBytes(HEAD_BYTES), UTF_8).matches("(?s)\\{\"version\":\\d+,\"keys\":\\{.*");
        } catch (IOException other) {
            return false;
        }
    }

    /** Reads a backup. The gzip checksum detects truncation and damage. */
    public static FleetBackup read(InputStream input) throws IOException {
        try {
            String text = new String(new GZIPInputStream(input).readAllBytes(), UTF_8);
            int version = Json.read(text, Versioned.class).version();
            if (version > VERSION) {
                throw new IOException(
                        "the backup has format " + version + ", from a newer Reeve; restore it with that version");
            }
            FleetBackup backup = Json.read(text, FleetBackup.class);
            if (Stream.of(backup.keys, backup.records, backup.events, backup.audit)
                    .anyMatch(Objects::isNull)) {
                throw new ZipException();
            }
            return backup;
        } catch (ZipException | EOFException | JacksonException damaged) {
            throw new IOException("that is not a complete backup from `reeve server backup`", damaged);
        }
    }
}
