package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Everyday operations on a fleet. The tests take turns on one server and node, which are expensive to start. */
@Tag("e2e")
@Order(EndToEnd.SLOW)
@Execution(ExecutionMode.SAME_THREAD)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SharedFleetTest {
    private static final String IMAGE = "10.9.0.1:5000/box:1";
    private static final String BOX = "image: '" + IMAGE + "', stop_signal: SIGKILL, mem_limit: 64m";
    private static final String INSECURE_REGISTRY = "images: {registries: {'10.9.0.1:5000': {insecure: true}}}\n";

    private TestBox box;
    private FleetNetwork lan;
    private TestProcess proxy;
    private TestBox server;
    private TestBox node;

    @BeforeAll
    void startFleet() {
        box = new TestBox(TestUser.ROOT);
        lan = new FleetNetwork(box);
        box.write(
                "registry.yml",
                "{version: 0.1, log: {level: error}, storage: {filesystem: {rootdirectory: registry}}, http: {addr: '10.9.0.1:5000'}}");
        box.write("proxy.conf", "Port 3128\nListen 10.9.0.1\nBasicAuth ada hunter2\nLogLevel Connect\n");
        box.start("docker-registry", "serve", "registry.yml");
        proxy = box.start("tinyproxy", "-d", "-c", "proxy.conf");
        eventually(() -> push("oci"));
        box.writeSettings(INSECURE_REGISTRY);
        server = lan.startServer("{grace: 1h}");
        node = lan.add(21);
        node.writeSettings(INSECURE_REGISTRY + "install: {proxy: 'ada:hunter2@10.9.0.1:3128'}");
        lan.join(node, "n1");
        lan.useFleet();
    }

    @AfterAll
    void stopFleet() throws IOException {
        try (TestBox _ = box;
                FleetNetwork _ = lan) {
            // Closes the machines, then the workstation.
        }
    }

    private void push(String format) {
        box.shell("XDG_RUNTIME_DIR=$PWD skopeo copy -q --dest-tls-verify=false --format " + format
                + " oci:$IMAGES/layout:box docker://" + IMAGE);
    }

    /** Runs first, while the node does not have the image. */
    @Test
    @Order(1)
    void aNodePullsThroughItsOwnProxyAndADryRunReportsAMovedTag() {
        box.up("web: {" + BOX + ", command: sleep 600, network_mode: none}");
        eventually(() -> assertThat(proxy.out()).contains("GET http://10.9.0.1:5000/v2/box/blobs/"));
        assertThat(box.reeve("up --pull --dry-run").out()).contains("unchanged");
        push("v2s2");
        assertThat(box.reeve("up --pull --dry-run").out()).contains("image").doesNotContain("unchanged");
        assertThat(box.reeve("up").out()).contains("nothing changed");
        box.reeve("down --volumes");
    }

    @Test
    @Order(2)
    void execForwardsSignalsAndAVolumeIsBackedUpConsistentlyOnItsNode() {
        box.up("""
                db: {%s, volumes: [data:/data], healthcheck: {tcp: 80, timeout: 30s}, command: [sh, -c,
                  'echo from db >/data/index.html; head -c 3000000 /dev/urandom >/data/big; exec httpd -f -h /data']}
                """.formatted(BOX), "volumes: {data: }");
        SessionSignalsTest.expectSignalsToReach(box, "exec db", List.of("INT", "HUP"));

        assertThat(box.reeve("volume snapshot shop_data").out()).contains("its users were frozen");
        assertThat(box.reeve("volume backup shop_data data.tar").out()).contains("its users were frozen");
        assertThat(box.reeve("volume backup shop_data data.tar --live").err()).contains("shop/db could write");
        assertThat(box.reeve("volume snapshot shop_data --live").err()).contains("shop/db could write");

        box.shell("\"$0\" volume backup shop_data | head -c 1000000 >cut.tar");
        eventually(() -> assertThat(TestFiles.list(node.home().resolve("state/volumes/.drafts")))
                .isEmpty());
        assertThat(box.startReeve("volume restore copy cut.tar").exits(1).err()).contains("cut short");
        box.reeve("volume restore copy data.tar");
        assertThat(box.shell("\"$0\" volume backup copy | tar -xO ./index.html").out())
                .isEqualTo("from db\n");
        box.reeve("down --volumes");
    }

    @Test
    @Order(3)
    void aServerBackupReplacesOnlyAnEarlierBackup() {
        server.write("notes", "mine");
        assertThat(server.startReeve("server backup notes").exits(2).err()).contains("not a backup of a fleet");
        assertThat(server.read("notes")).isEqualTo("mine");
        server.reeve("server backup notes --force");
        server.reeve("server backup notes");
    }

    /** Runs last, because it adds a node and kills both agents. */
    @Test
    @Order(4)
    void theOverlayWorksAndKeepsProjectsApartThroughAFlushWithNoAgent() {
        TestBox second = lan.add(22);
        second.writeSettings(INSECURE_REGISTRY);
        lan.join(second, "n2");
        box.up("""
                a: {%1$s, placement: {node: n1}}
                b: {%1$s, placement: {node: n2}}
                c: {%1$s, placement: {node: n2}, networks: [other]}
                """.formatted(BOX + ", command: httpd -f -h /etc"), "networks: {other: }");
        String fromA = "nsenter --net --target " + node.process("a").pid() + " busybox wget -qO- ";
        String b = second.reeve("exec -p shop b -- hostname -i").out().strip();
        String c = second.reeve("exec -p shop c -- hostname -i").out().strip();
        eventually(() -> node.shell("timeout 5 " + fromA + b + "/hostname"));

        for (TestBox machine : List.of(node, second)) {
            TestBox.kill(machine.agent());
            machine.shell("nft flush ruleset");
        }
        assertThat(node.shell("timeout 30 " + fromA + b + "/hostname").out()).isEqualTo("b-1\n");
        assertThat(node.shell("timeout 2 " + fromA + c + "/hostname || echo apart")
                        .out())
                .isEqualTo("apart\n");
    }
}
