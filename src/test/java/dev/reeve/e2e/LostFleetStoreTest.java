package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** Checks that a node's services keep running when its store, or its server's, is lost. */
@Order(EndToEnd.SLOW)
class LostFleetStoreTest extends EndToEnd {
    private static final String SERVER = "10.9.0.11";

    private FleetNetwork lan;
    private TestBox server;
    private TestBox node;
    private ProcessId db;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @BeforeEach
    void runAContainerWithAVolumeOnANode() {
        lan = new FleetNetwork(box);
        server = lan.addServer(11, "{heartbeat: 2s, grace: 1h}");
        server.reeve("server init");
        server.reeve("server start");
        node = lan.add(21);
        TestImages.addBoxImage(node);
        join();
        box.manifest(
                "db: {image: box, command: sleep 3600, stop_signal: SIGKILL, mem_limit: 64m, volumes: ['data:/data']}",
                "volumes: {data: }");
        inFleet("up");
        db = node.process("db");
        node.reeve("exec -p shop db touch /layer /data/file");
    }

    @AfterEach
    void closeMachines() {
        lan.close();
    }

    private void join() {
        node.reeve("agent join " + SERVER + " --name n1 --token "
                + server.reeve("node token").out().strip());
        box.environment.put(
                "REEVE_CREDENTIAL", server.reeve("credential create ada").out().strip());
    }

    private TestProcess inFleet(String command) {
        return box.reeve(command + " --server " + SERVER);
    }

    @Test
    void aNodeWithoutItsStoreOrACopyAdoptsItsServicesFromTheFleet() {
        node.stopAgent();
        node.shell("cd $REEVE_HOME/state; rm -r agent.db* recovery");

        node.reeve("agent repair");

        eventually(() -> assertThat(node.reeve("status --all").out()).doesNotContain("unmanaged"));
        inFleet("up");
        assertThat(node.process("db")).isEqualTo(db);
        node.reeve("exec -p shop db ls /layer /data/file");
    }

    @Test
    void aNodeThatJoinsAServerWhichLostItsStoreRemovesNothing() {
        server.reeve("server stop");
        server.shell("rm $REEVE_HOME/state/server/fleet.db*");
        assertThat(server.reeve("server start").err()).contains("has had a fleet", "reeve server restore");
        eventually(() -> assertThat(node.reeve("status --all").err()).contains("does not know this node"));

        join();

        assertThat(node.reeve("status --all").out()).containsPattern("db +running .*unmanaged");
        assertThat(db.isAlive()).isTrue();
        inFleet("up");
        node.reeve("exec -p shop db ls /layer /data/file");
    }
}
