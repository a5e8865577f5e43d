package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.server.fleet.store.FleetStore;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.server.fleet.store.StoreEntry;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Writes the fleet store's log through several connections at once, as several servers do. */
class FleetStoreConcurrencyTest extends EndToEnd {
    private static final int WRITERS = 4;
    private static final int COMMITS = 25;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCursorNeverSkipsAnEntryThatCommittedLate(boolean shared, @TempDir Path directory)
            throws IOException, InterruptedException, SQLException {
        try (PostgresServer postgres = shared ? new PostgresServer(box, "127.0.0.1") : null) {
            StoreAddress address = new StoreAddress(directory.resolve("fleet.db"), shared ? postgres.url() : "");
            Set<String> seen = new TreeSet<>();
            try (FleetStore reader = FleetStore.open(address)) {
                CompletableFuture<Void> writing = CompletableFuture.allOf(IntStream.range(0, WRITERS)
                        .mapToObj(writer ->
                                CompletableFuture.runAsync(() -> write(address, writer), Thread.ofPlatform()::start))
                        .toArray(CompletableFuture<?>[]::new));
                FleetStore.Head cursor = FleetStore.Head.NONE;
                for (boolean last = false; !last; Thread.sleep(1)) {
                    last = writing.isDone();
                    FleetStore.Tail tail = reader.follow(cursor);
                    tail.entries()
                            .forEach(entry ->
                                    assertThat(seen.add(entry.key())).as("once").isTrue());
                    cursor = tail.head();
                }
                BackgroundTasks.resultOf(writing);
            }
            assertThat(seen).hasSize(WRITERS * COMMITS);
        }
    }

    /** Commits entries. A writer with a higher number waits longer between numbering an entry and committing it. */
    private static void write(StoreAddress address, int writer) {
        try (FleetStore store = FleetStore.open(address)) {
            FleetStore.Head known = FleetStore.Head.NONE;
            for (int commit = 0; commit < COMMITS; commit++) {
                String key = writer + "/" + commit;
                known = store.write(known, tail -> {
                    long seq = tail.head().seq() + 1;
                    LockSupport.parkNanos(Duration.ofMillis(3L * writer).toNanos());
                    return new FleetStore.Commit(
                            new FleetStore.Head(tail.head().epoch(), seq, 0),
                            List.of(new StoreEntry("test", key, seq, "1")),
                            List.of(),
                            List.of());
                });
            }
        } catch (SQLException failure) {
            throw new AssertionError(failure);
        }
    }
}
