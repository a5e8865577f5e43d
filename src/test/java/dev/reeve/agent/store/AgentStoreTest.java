package dev.reeve.agent.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.base.json.Json;
import dev.reeve.base.sql.Database;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.Rollout;
import dev.reeve.host.secret.SecretCipher;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.ImageDefaults;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AgentStoreTest {
    private static final EventQuery ALL = new EventQuery(null, List.of(), null, Long.MAX_VALUE, false);

    @TempDir
    Path directory;

    private static Goal goal(String manifest) {
        return new Goal(
                "shop",
                "/shop/reeve.yaml",
                FakeHost.withManifest(manifest).load().services().getLast(),
                Goal.Desire.RUNNING,
                2,
                3,
                2,
                null,
                null);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "test: a",
                "test: [CMD, a]",
                "tcp: 'h:1'",
                "socks5: 'u:p@1'",
                "http: 1, status: 2xx, ca_file: a",
                "adguard: 1, start_interval: 1s"
            })
    void aGoalReadsBackEqual(String probe) throws IOException {
        Goal goal = goal(
                "services: {db: {command: a}, web: {command: [a], user: b, ports: ['1.2.3.4:1-2:1-2/udp'], ulimits: {as: -1}, "
                        + "depends_on: [db], environment: {camelCase: é}, healthcheck: {" + probe + "}}}");
        WriteBatch batch = new WriteBatch();
        batch.put(goal);

        try (AgentStore store = AgentStore.open(directory.resolve("agent.db"))) {
            store.save(batch);
        }

        try (AgentStore store = AgentStore.open(directory.resolve("agent.db"))) {
            assertThat(store.load().goals()).containsExactly(goal);
        }
    }

    /** The release wrote the fixtures. Never edit them: a later format gets new ones. */
    @Test
    void theReleasesStoreOpensWholeAndItsServicesCountAsUnchanged() throws IOException, SQLException {
        try (AgentStore store = AgentStore.open(fixture("format-5-standalone.sql"))) {
            AgentStore.Contents contents = store.load();
            Map<String, ServiceSpec> today =
                    FakeHost.withManifest(resource("format-5-standalone.yaml")).load().services().stream()
                            .collect(Collectors.toMap(ServiceSpec::name, AgentStoreTest::ignoringInput));

            assertThat(contents.goals())
                    .hasSize(today.size())
                    .allSatisfy(goal -> assertThat(goal.spec())
                            .isEqualTo(resolvedLike(
                                    goal.spec(), today.get(goal.spec().name()))));
            assertThat(contents.reservations()).hasSize(3);
            assertThat(contents.instances())
                    .filteredOn(stored -> stored.id().name().equals("job"))
                    .singleElement()
                    .satisfies(stored -> {
                        assertThat(stored.state()).isEqualTo(InstanceState.FAILED);
                        assertThat(stored.history().exitCode()).isEqualTo(3);
                    });
            assertThat(store.events().after(0, ALL).events())
                    .map(Event::type)
                    .contains(Event.Type.BOOT_FAILED, Event.Type.STATE_CHANGED);
        }
    }

    @Test
    void theReleasesSecretsAndUnfinishedRolloutOpenWhole() throws IOException, SQLException {
        Path key = Files.writeString(
                Files.createTempFile(directory, "key", ""),
                "f9492753d74e9e7fb8df28d2b9f7b69de8ad586cfdf4a456265c05081ce3b2b1");
        try (AgentStore store = AgentStore.open(fixture("format-5-standalone.sql"))) {
            byte[] sealed = store.secrets().sealed(new SecretTable.Version("key", 1));
            assertThat(new SecretCipher(key).decrypt("key", 1, sealed).reveal())
                    .asString(UTF_8)
                    .isEqualTo("one");
            Rollout rollout = store.load().goals().stream()
                    .map(Goal::rollout)
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElseThrow();
            assertThat(rollout.behind()).isEqualTo(Map.of(2, 1L));
            assertThat(rollout.versions().get(1L).provisions().secrets())
                    .map(SecretUse::version)
                    .containsExactly(1L);
        }
    }

    @Test
    void aNodesStoreOfFormat5OpensWhole() throws IOException, SQLException {
        try (AgentStore store = AgentStore.open(fixture("format-5.sql"))) {
            AgentStore.Contents contents = store.load();

            assertThat(Goal.instancesToKeep(contents.goals()).keySet())
                    .map(Object::toString)
                    .containsExactly("shop.db.1", "shop.web.1", "shop.web.3");
            assertThat(contents.fleet()).containsKeys("cursor", "terms", "assignment/shop.db.1", "roster/shop");
        }
    }

    @Test
    void aMigratedStoreHasTheSchemaOfANewOne() throws IOException, SQLException {
        List<String> fresh = schemaAfterOpening(directory.resolve("new.db"));

        assertThat(fresh).anyMatch(sql -> sql.startsWith("CREATE TABLE owners"));
        assertThat(schemaAfterOpening(fixture("format-5.sql"))).isEqualTo(fresh);
    }

    private static List<String> schemaAfterOpening(Path file) throws IOException, SQLException {
        AgentStore.open(file).close();
        try (Database database = Database.readOnlySqlite(file)) {
            assertThat(AgentStore.version(database)).isEqualTo(AgentStore.VERSION);
            return database.query(
                    "SELECT coalesce(sql, name) FROM sqlite_schema ORDER BY name", row -> row.getString(1));
        }
    }

    @ParameterizedTest
    @CsvSource({"1, from an unreleased build", "4, from an unreleased build", "99, from a newer Reeve"})
    void anUnsupportedFormatIsNeitherOpenedNorRepairedNorChanged(int format, String reason)
            throws IOException, SQLException {
        Path file = fixture("format-5.sql");
        try (Database database = Database.ofSqlite(file)) {
            database.script("PRAGMA user_version = " + format);
        }
        byte[] before = Files.readAllBytes(file);
        StoreFiles files = new StoreFiles(file);

        List<ThrowingCallable> uses = List.of(
                () -> AgentStore.open(file).close(),
                () -> new StoreInspection(files, List::of).check(true),
                () -> new StoreRestoration(files, OpenStoreFiles.NONE, null).close(),
                () -> StoreRestoration.expectStoreIn(file, files));

        assertThat(uses)
                .allSatisfy(use -> assertThatThrownBy(use)
                        .isExactlyInstanceOf(IOException.class)
                        .hasMessageContaining("has format " + format + ", " + reason));
        assertThat(file).hasBinaryContent(before);
    }

    private Path fixture(String name) throws IOException, SQLException {
        Path file = directory.resolve("agent.db");
        try (Connection connection = DriverManager.getConnection("jdbc:sqlite:" + file);
                Statement statement = connection.createStatement()) {
            statement.executeUpdate(resource(name));
        }
        return file;
    }

    /** With the versions of its program and secrets that the agent had chosen. */
    private static ServiceSpec resolvedLike(ServiceSpec stored, ServiceSpec read) {
        if (stored.usesImage()) {
            Duration none = Duration.ZERO;
            return read.pinned(
                    stored.requireContainer().pin(),
                    new ImageDefaults(
                            List.of(),
                            List.of("sh"),
                            stored.process().inherited(),
                            "",
                            "",
                            "",
                            null,
                            new ImageDefaults.Timing(none, none, 0, none, none)));
        }
        InstallSpec install = stored.provisions().install();
        return (install == null ? read : read.pinned(install.pin()))
                .withSecretVersions(
                        _ -> stored.provisions().secrets().getFirst().version());
    }

    @Test
    void eventsAreBoundedAndAReaderIsToldWhatWasDeleted() throws IOException {
        try (AgentStore store = AgentStore.open(directory.resolve("agent.db"))) {
            for (int half = 0; half < 2; half++) {
                WriteBatch batch = new WriteBatch();
                IntStream.range(0, EventTable.KEPT / 2 + 10)
                        .forEach(_ -> batch.add(Event.about("shop", 0, Instant.EPOCH, Event.Type.BOOT_COMPLETE, "a")));
                store.save(batch);
            }

            EventTable.Page gap = store.events().after(5, ALL);

            assertThat(gap.events())
                    .map(Event::message)
                    .containsExactly("15 events were deleted before they were read");
            assertThat(store.events().after(gap.upTo(), ALL).events().getFirst().cursor())
                    .isEqualTo(21);
            assertThat(store.events().start(ALL)).isEqualTo(20);
        }
    }

    private static String resource(String name) throws IOException {
        try (InputStream input = AgentStoreTest.class.getResourceAsStream(name)) {
            return new String(input.readAllBytes(), UTF_8);
        }
    }

    /** As a version that ignored a process's {@code stdin_open} stored it. */
    private static ServiceSpec ignoringInput(ServiceSpec spec) {
        return Json.read(Json.write(spec).replaceFirst(",\"open_input\":false", ""), ServiceSpec.class);
    }
}
