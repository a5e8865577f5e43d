package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.api.Event;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.request.NodeRequest;
import dev.reeve.api.request.SecretRequest;
import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.api.wire.Assignment;
import dev.reeve.api.wire.LinkMessage;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceReport;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.fleet.Administrator;
import dev.reeve.server.fleet.SimulatedNode;
import dev.reeve.server.fleet.store.StoreAddress;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A real server on each store, with simulated nodes that speak the real protocol. */
@ParameterizedClass
@ValueSource(strings = {"sqlite", "postgresql"})
class FleetStoresTest extends EndToEnd {
    private static final Duration A_WHILE = Duration.ofMinutes(5);

    @Parameter
    String store;

    private final int port = TestBox.freePort();
    private final List<SimulatedNode> nodes = new ArrayList<>();
    private PostgresServer postgres;
    private Administrator admin;
    private ProcessId server;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @BeforeEach
    void startServer() throws IOException {
        postgres = store.equals("sqlite") ? null : new PostgresServer(box, "127.0.0.1");
        box.shell("\"$0\" server init && echo 'fleet: {log_length: 20, grace: 1h}' >$REEVE_HOME/etc/server.yaml");
        start(" --database " + (postgres == null ? store : postgres.url()));
        admin = new Administrator(box.home(), new ServerAddress("127.0.0.1", port));
    }

    @AfterEach
    void stopServer() {
        nodes.forEach(SimulatedNode::close);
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

    private SimulatedNode join(String name, List<LinkMessage.Delivery> heard) throws IOException, InterruptedException {
        SimulatedNode node = admin.enrol(name).observed(heard::add);
        nodes.add(node);
        node.connect(admin.server());
        return node;
    }

    private static String on(String node, String... services) {
        return Stream.of(services)
                .map(name -> name + ": {command: a, user: nobody, placement: {node: " + node + "}}")
                .collect(joining(", ", "{", "}"));
    }

    @Test
    void aNodeConvergesAfterDuplicatesACompactedLogACrashAndARestore() throws IOException, InterruptedException {
        List<LinkMessage.Delivery> heard = new CopyOnWriteArrayList<>();
        SimulatedNode node = join("one", heard);
        assertThat(admin.up("shop", on("one", "a")).ok()).isTrue();
        LinkMessage.Cursor early = node.cursor();
        assertThat(admin.up("shop", on("one", "a", "b")).ok()).isTrue();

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
        assertThat(admin.up("shop", on("one", "a", "c")).ok()).isTrue();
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
        admin.apply("shop", on("one", "a", "c", "d"));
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
        assertThat(admin.up("shop", on("one", "a", "e")).ok()).isTrue();
    }

    @Test
    void aNodeReceivesAndReportsOnlyItsOwnAllocationsUntilItIsRevoked() throws IOException, InterruptedException {
        List<LinkMessage.Delivery> heardByOne = new CopyOnWriteArrayList<>();
        List<LinkMessage.Delivery> heardByTwo = new CopyOnWriteArrayList<>();
        SimulatedNode one = join("one", heardByOne);
        SimulatedNode two = join("two", heardByTwo);
        admin.call(new SecretRequest.SetSecret("key", "b3Blbg==", false));
        admin.up("shop", "{web: {image: a, secrets: [key], placement: {node: one}}}\nsecrets: {key: {external: true}}");
        admin.up("blog", on("two", "a"));

        assertThat(Json.write(heardByOne)).contains("b3Blbg==").doesNotContain("blog");
        assertThat(Json.write(heardByTwo)).contains("blog").doesNotContain("b3Blbg==", "shop_", "\"web\"");
        InstanceId web = new InstanceId("shop", "web", 1);
        assertThat(one.held().get(web).spec().limits().memory()).hasToString("256m");

        long generation = one.said().get(web).generation();
        two.say(
                List.of(new AllocationStatus(
                        web, generation, InstanceReport.NOTHING, true, "a lie", false, Map.of(), List.of())),
                List.of(
                        Event.about(web, Instant.now(), Event.Type.STATE_CHANGED, "a lie"),
                        Event.about(new InstanceId("blog", "a", 1), Instant.now(), Event.Type.EXEC, "the truth")),
                1);
        eventually(() -> assertThat(admin.events())
                .map(Event::message)
                .contains("the truth")
                .doesNotContain("a lie"));
        assertThat(admin.status("shop")).map(ServiceStatus::state).containsExactly(InstanceState.RUNNING);

        String token = admin.token(A_WHILE);
        assertThatThrownBy(() -> admin.enrol("one", token)).hasMessageContaining("has a node one already");
        admin.enrol("three", token);
        assertThatThrownBy(() -> admin.enrol("four", token)).hasMessageContaining("has been used");
        assertThatThrownBy(() -> admin.enrol("four", admin.token(Duration.ofNanos(1))))
                .hasMessageContaining("expired");
        assertThatThrownBy(() -> admin.enrol("four", token.replaceFirst(".{8}$", "00000000")))
                .hasMessageContaining("does not know");

        admin.up("data", "{db: {image: a, volumes: [rows:/a], placement: {node: two}}}\nvolumes: {rows: }");
        String replacing =
                admin.call(new NodeRequest.MintToken("two", A_WHILE, Map.of())).token();
        assertThatThrownBy(() -> admin.enrol("two", replacing))
                .hasMessageContaining("lacks the volumes of two: data_rows");

        admin.call(new NodeRequest.RevokeNode("two"));
        eventually(() -> assertThat(two.isConnected()).isFalse());
        assertThatThrownBy(() -> two.connect(admin.server())).hasMessageContaining("revoked");
        assertThat(admin.status("blog").getFirst().reason()).contains("two: it is revoked");
    }

    @Test
    void aDamagedRecordStopsNothingOnItsNodeAndBlocksNoOtherProject()
            throws IOException, InterruptedException, SQLException {
        SimulatedNode node = join("one", new CopyOnWriteArrayList<>());
        admin.up("shop", on("one", "a", "b"));
        Administrator.overwrite(
                new StoreAddress(box.home().resolve("state/server/fleet.db"), postgres == null ? "" : postgres.url()),
                "allocation",
                "shop/a/1/one",
                "{");

        assertThat(admin.up("blog", on("one", "c")).ok()).isTrue();
        node.rewind(LinkMessage.Cursor.NONE);
        node.connect(admin.server());
        assertThat(admin.up("blog", on("one", "c", "d")).ok()).isTrue();
        eventually(() -> assertThat(node.running()).containsExactly("blog.c.1", "blog.d.1", "shop.a.1", "shop.b.1"));

        String fleet = " --server https://127.0.0.1:" + port;
        TestProcess status = box.reeve("status --all" + fleet);
        assertThat(status.out()).containsPattern("blog.*running").containsPattern("shop.*unknown");
        assertThat(status.err())
                .contains("shop cannot be scheduled", "'shop/a/1/one' is damaged", "reeve down -p shop");
        assertThat(admin.events()).map(Event::message).anyMatch(message -> message.contains("is damaged"));
        assertThatThrownBy(() -> admin.up("shop", on("one", "a"))).hasMessageContaining("is damaged");

        box.reeve("down -p shop" + fleet);
        eventually(() -> assertThat(node.running()).containsExactly("blog.c.1", "blog.d.1"));
        assertThat(admin.up("shop", on("one", "a")).ok()).isTrue();
        assertThat(box.reeve("status --all" + fleet).err()).doesNotContain("damaged");
    }

    @Test
    void aServerWithoutItsStoreReportsThatAndIsLeftToRecover() throws InterruptedException {
        admin.token(A_WHILE);
        String status = "server status --port " + port;
        box.reeve(status);
        assertThat(health()).isEqualTo("{\"status\":\"ok\"} 200");
        assumeTrue(postgres != null, "only a database server can be stopped");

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

    @Test
    void upRefusesNoMemoryLimitAndStartsAProcessInTheRoot() throws IOException, InterruptedException {
        SimulatedNode node = join("one", new CopyOnWriteArrayList<>());
        String up = "up --server https://127.0.0.1:" + port;

        box.manifest("web: {command: a, user: nobody, mem_limit: 0}");
        assertThat(box.startReeve(up).exits(2).err()).contains("reeve.yaml:2:", "0 is no limit");
        assertThat(admin.status("shop")).isEmpty();

        box.manifest("web: {command: a, user: nobody}");
        box.reeve(up);
        assertThat(node.held()
                        .get(new InstanceId("shop", "web", 1))
                        .spec()
                        .process()
                        .workingDir())
                .isEqualTo("/");
    }
}
