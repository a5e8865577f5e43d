package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static dev.reeve.server.fleet.Administrator.servicesOn;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.wire.Assignment;
import dev.reeve.api.wire.LinkMessage;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.fleet.Administrator;
import dev.reeve.server.fleet.DamagedRecordScenario;
import dev.reeve.server.fleet.SimulatedNode;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A real server that loses its store or its process, with a simulated node. */
class FleetStoresTest extends EndToEnd {
    private static final Duration A_WHILE = Duration.ofMinutes(5);

    private final int port = TestBox.freePort();
    private SimulatedNode node;
    private PostgresServer postgres;
    private Administrator admin;
    private ProcessId server;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    private void startFleet(String store) throws IOException {
        postgres = store.equals("sqlite") ? null : new PostgresServer(box, "127.0.0.1");
        box.shell("\"$0\" server init && echo 'fleet: {log_length: 20, grace: 1h}' >$REEVE_HOME/etc/server.yaml");
        start(" --database " + (postgres == null ? store : postgres.url()));
        admin = new Administrator(box.home(), new ServerAddress("127.0.0.1", port));
    }

    private void joinNode() throws IOException, InterruptedException {
        node = admin.enrol("one");
        node.connect(admin.server());
    }

    @AfterEach
    void stopServer() {
        if (node != null) {
            node.close();
        }
        try (PostgresServer _ = postgres) {
            TestBox.kill(server);
        }
        assertThat(TestFiles.read(box.home().resolve("log/server-" + port + ".log")))
                .contains("the fleet is stored")
                .doesNotContain("\tat ", "hunter2");
    }

    private void start(String options) {
        server = ProcessId.of(box.reeve("server start --json --bind 127.0.0.1 --port " + port + options)
                        .json()
                        .get("pid")
                        .asInt())
                .orElseThrow();
    }

    @ParameterizedTest
    @ValueSource(strings = {"sqlite", "postgresql"})
    void aNodeConvergesAfterDuplicatesACompactedLogACrashAndARestore(String store)
            throws IOException, InterruptedException {
        startFleet(store);
        joinNode();
        box.reeve("server status --port " + port);
        assertThat(health()).isEqualTo("{\"status\":\"ok\"} 200");
        assertThat(admin.up("shop", servicesOn("one", "a")).ok()).isTrue();
        LinkMessage.Cursor early = node.cursor();
        assertThat(admin.up("shop", servicesOn("one", "a", "b")).ok()).isTrue();

        assertThat(node.connect(admin.server()).assignments())
                .as("after a reconnect")
                .isEmpty();
        node.rewind(early);
        assertThat(node.connect(admin.server()).assignments())
                .as("duplicates")
                .map(given -> given.id().name())
                .containsExactly("b");

        node.held().remove(new InstanceId("shop", "a", 1));
        assertThat(node.connect(admin.server()).whole()).isFalse();
        eventually(() -> assertThat(node.running())
                .as("after a digest that did not add up")
                .containsExactly("shop.a.1", "shop.b.1"));

        LinkMessage.Cursor old = node.cursor();
        Map<InstanceId, Assignment> stale = Map.copyOf(node.held());
        assertThat(admin.up("shop", servicesOn("one", "a", "c")).ok()).isTrue();
        node.close();
        for (int change = 0; change < 45; change++) {
            admin.token(A_WHILE);
        }
        node.held().putAll(stale);
        node.rewind(old);
        assertThat(node.connect(admin.server()).whole())
                .as("after a compacted log")
                .isTrue();
        assertThat(node.running()).containsExactly("shop.a.1", "shop.c.1");

        box.reeve("server backup fleet.bak");
        Assignment untouched = node.held().get(new InstanceId("shop", "a", 1));
        node.close();
        admin.apply("shop", servicesOn("one", "a", "c", "d"));
        TestBox.kill(server);
        start("");
        node.connect(admin.server());
        eventually(() -> assertThat(node.running()).as("after a crash").contains("shop.d.1"));

        assertThat(box.startReeve("server restore fleet.bak").exits(1).err()).contains("--force");
        box.reeve("server restore fleet.bak --force");
        eventually(() -> assertThat(node.isConnected()).isFalse());
        assertThat(node.connect(admin.server()).whole()).as("after a restore").isTrue();
        assertThat(node.running()).containsExactly("shop.a.1", "shop.c.1");
        assertThat(node.held().values()).contains(untouched);
        assertThat(admin.up("shop", servicesOn("one", "a", "e")).ok()).isTrue();
    }

    /** {@code NodeProtocolTest} covers SQLite. */
    @Test
    void aDamagedRecordInPostgresStopsNothing() throws IOException, InterruptedException, SQLException {
        startFleet("postgresql");
        joinNode();

        DamagedRecordScenario.run(
                box, admin, node, new StoreAddress(box.home().resolve("state/server/fleet.db"), postgres.url()));
    }

    @Test
    void aServerWithoutItsStoreReportsThatAndIsLeftToRecover() throws IOException, InterruptedException {
        startFleet("postgresql");
        admin.token(A_WHILE);
        String status = "server status --port " + port;
        box.reeve(status);
        assertThat(health()).isEqualTo("{\"status\":\"ok\"} 200");

        postgres.signal("STOP");
        try {
            assertThat(health()).contains("store_timeout").endsWith(" 503");
            assertThat(box.startReeve(status).exits(2).out()).contains("not healthy", "store");
        } finally {
            postgres.signal("CONT");
        }
        eventually(() -> assertThat(health()).endsWith(" 200"));

        postgres.crash();
        assertThat(health()).contains("store_unavailable").endsWith(" 503").doesNotContain("postgres");
        assertThat(box.startReeve(status + " --json")
                        .exits(2)
                        .json()
                        .get("reason")
                        .asString())
                .contains("store cannot be used");
        assertThat(box.reeve("server start --port " + port).out()).contains("already running", "not healthy");
        assertThat(server.isAlive()).isTrue();

        TestBox.kill(server);
        start("");
        box.startReeve(status).exits(2);
        postgres.start();
        eventually(() -> assertThat(box.startReeve(status).exitCode()).isZero());
    }

    private String health() {
        return box.shell("curl -ks -w ' %{http_code}' https://127.0.0.1:" + port + "/health")
                .out();
    }
}
