package dev.reeve.agent.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.reeve.api.Event;
import dev.reeve.base.sql.Database;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each way to lose a store is found out, and mended. Secrets stand in for all that it holds. */
class StoreRecoveryTest {
    private static final int PAGE = 4096;

    enum Loss {
        REMOVED,
        EMPTIED,
        TRUNCATED,
        GARBAGE,
        REPLACED_BY_OLDER,
        OVERWRITTEN_BY_OLDER,
        LOG_REMOVED,
        ALL_REMOVED
    }

    @TempDir
    Path directory;

    private StoreFiles files;
    private Path older;

    @BeforeEach
    void makeAStoreWithOneSecret() throws IOException {
        files = new StoreFiles(Files.createDirectory(directory.resolve("state")).resolve("agent.db"));
        try (AgentStore store = open()) {
            set(store, "first");
        }
        older = Files.copy(files.store(), directory.resolve("older.db"));
    }

    private AgentStore open() throws IOException {
        inspect(files);
        AgentStore store = AgentStore.open(files.store());
        store.protect(() -> true, () -> {});
        return store;
    }

    private static void inspect(StoreFiles files) throws IOException {
        new StoreInspection(files, List::of).check(true);
    }

    private static void set(AgentStore store, String name) throws IOException {
        WriteBatch batch = new WriteBatch();
        batch.put(new SecretTable.Version(name, 1), ("sealed " + name).getBytes(ISO_8859_1));
        batch.add(Event.about("shop", 0, Instant.EPOCH, Event.Type.BOOT_COMPLETE, name));
        store.saveDurably(new WriteBatch(), batch);
    }

    private static List<String> secrets(AgentStore store) throws IOException {
        return store.secrets().entries().stream()
                .map(entry -> entry.version().name())
                .toList();
    }

    private String copyText() throws IOException {
        return Files.readString(files.copy(), ISO_8859_1);
    }

    private void awaitCopyOf(String name) {
        await().atMost(Duration.ofMinutes(1)).until(() -> copyText().contains("sealed " + name));
    }

    /** What an agent leaves that is killed after a second change, which is then only in the log. */
    private StoreFiles crashed() throws IOException {
        StoreFiles left = new StoreFiles(directory.resolve("crashed/agent.db"));
        Files.createDirectories(left.recovery());
        try (AgentStore store = open()) {
            set(store, "second");
            awaitCopyOf("second");
            for (Path file : List.of(files.store(), files.wal(), files.copy(), files.stamp())) {
                Files.copy(file, left.state().resolve(files.state().relativize(file)));
            }
        }
        return left;
    }

    private void suffer(Loss loss, StoreFiles victim) throws IOException {
        switch (loss) {
            case REMOVED -> Files.delete(victim.store());
            case EMPTIED -> Files.write(victim.store(), new byte[0]);
            case TRUNCATED -> {
                try (RandomAccessFile file = new RandomAccessFile(victim.store().toFile(), "rw")) {
                    file.setLength(PAGE + 100);
                }
            }
            case GARBAGE -> Files.writeString(victim.store(), "junk".repeat(20 * PAGE));
            case REPLACED_BY_OLDER -> {
                Files.move(older, victim.store(), REPLACE_EXISTING);
                Files.delete(victim.wal());
            }
            case OVERWRITTEN_BY_OLDER -> {
                Files.write(victim.store(), Files.readAllBytes(older));
                Files.write(victim.wal(), new byte[0]);
            }
            case LOG_REMOVED -> Files.delete(victim.wal());
            case ALL_REMOVED -> StoreFiles.delete(victim.store());
        }
    }

    private static Optional<StoreRestoration.Source> restore(StoreFiles files) throws IOException {
        try (StoreRestoration restoration = new StoreRestoration(files, OpenStoreFiles.NONE, null)) {
            restoration.open().close();
            Optional<Path> _ = restoration.install();
            return restoration.source();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aLossBetweenTwoAgentsIsRefusedAndRestoredWhole(Loss loss) throws IOException {
        files = crashed();
        suffer(loss, files);

        assertThatThrownBy(() -> inspect(files))
                .isInstanceOf(UnusableStoreException.class)
                .hasMessageContaining("reeve agent repair");

        assertThat(restore(files))
                .hasValueSatisfying(source -> assertThat(source.current()).isTrue());
        try (AgentStore store = open()) {
            assertThat(secrets(store)).containsExactly("first", "second");
        }
    }

    @ParameterizedTest
    @EnumSource
    void aLossUnderAnAgentIsMendedBeforeTheNextChange(Loss loss) throws IOException {
        try (AgentStore store = open()) {
            set(store, "second");
            awaitCopyOf("second");
            suffer(loss, files);

            set(store, "third");

            assertThat(store.guard().flatMap(StoreGuard::alert).orElseThrow()).contains("wrote the store again");
            awaitCopyOf("third");
        }
        try (AgentStore store = open()) {
            assertThat(secrets(store)).containsExactly("first", "second", "third");
        }
    }

    @Test
    void anotherProgramsCheckpointIsNoLoss() throws IOException, SQLException {
        try (AgentStore store = open();
                Database other = Database.ofSqlite(files.store())) {
            set(store, "second");
            var _ = other.query("PRAGMA wal_checkpoint(TRUNCATE)", row -> row.getInt(1));

            set(store, "third");

            assertThat(store.guard().flatMap(StoreGuard::alert)).isEmpty();
        }
    }

    @Test
    void damageToTheEventsAloneCostsOnlyThoseEvenWithoutACopy() throws IOException, SQLException {
        Files.delete(files.copy());
        long page;
        try (Database database = Database.ofSqlite(files.store())) {
            page = database.query("SELECT rootpage FROM sqlite_schema WHERE name = 'events'", row -> row.getLong(1))
                    .getFirst();
        }
        try (RandomAccessFile file = new RandomAccessFile(files.store().toFile(), "rw")) {
            file.seek((page - 1) * PAGE);
            file.write(new byte[PAGE]);
        }
        assertThatThrownBy(() -> inspect(files)).isInstanceOf(UnusableStoreException.class);

        assertThat(restore(files).orElseThrow().hasEvents()).isFalse();

        try (AgentStore store = open()) {
            assertThat(secrets(store)).containsExactly("first");
        }
    }

    @Test
    void aYoungStoreIsRestoredFromItsLogAlone() throws IOException {
        StoreFiles left =
                new StoreFiles(Files.createDirectory(directory.resolve("left")).resolve("agent.db"));
        try (AgentStore store = AgentStore.open(directory.resolve("young.db"))) {
            set(store, "only");
            Files.copy(directory.resolve("young.db-wal"), left.wal());
        }
        files = left;

        assertThat(restore(files).orElseThrow().name()).endsWith("agent.db-wal");

        try (AgentStore store = open()) {
            assertThat(secrets(store)).containsExactly("only");
        }
    }

    @Test
    void afterAPowerCutOnlySyncedChangesAreMissed() throws IOException {
        StampFile last = StampFile.read(files).orElseThrow();

        new StampFile(last.latest().next(), last.synced(), "earlier-boot").write(files);
        inspect(files);

        new StampFile(last.latest().next(), last.synced() + 1, "earlier-boot").write(files);
        assertThatThrownBy(() -> inspect(files)).hasMessageContaining("lacks the latest changes");
    }

    @Test
    void aRemovedSecretLeavesTheCopyAndInTimeWhatWasSetAside() throws IOException {
        Files.write(files.store(), new byte[0]);
        Optional<StoreRestoration.Source> _ = restore(files);
        try (AgentStore store = open()) {
            WriteBatch removal = new WriteBatch();
            removal.forget(new SecretTable.Version("first", 1));
            store.save(removal);

            await().atMost(Duration.ofMinutes(1)).until(() -> !copyText().contains("sealed first"));
        }
        assertThat(files.recovery().resolve("set-aside")).isNotEmptyDirectory();

        files.expireSetAside(Instant.now().plus(StoreFiles.SET_ASIDE_LIFETIME).plusSeconds(60));

        assertThat(files.recovery().resolve("set-aside")).isEmptyDirectory();
    }
}
