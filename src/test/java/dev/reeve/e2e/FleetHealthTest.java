package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class FleetHealthTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    private static TestBox join(FleetNetwork lan, TestBox server, int number) {
        TestBox node = lan.add(20 + number);
        TestImages.addBoxImage(node);
        node.reeve("agent join 10.9.0.11 --name n" + number + " --token "
                + server.reeve("node token").out().strip());
        return node;
    }

    @Test
    void aNodeThatIsCutOffFromADependencyDoesNotRestartTheDependent() {
        try (FleetNetwork lan = new FleetNetwork(box)) {
            TestBox server = lan.startServer("{heartbeat: 2s, grace: 1h}");
            join(lan, server, 1);
            TestBox node = join(lan, server, 2);
            lan.useFleet();
            box.up("""
                    db: {image: box, pull_policy: never, command: httpd -f, stop_signal: SIGKILL, placement: {node: n1}}
                    app:
                      image: box
                      pull_policy: never
                      command: sleep 600
                      stop_signal: SIGKILL
                      depends_on: [db]
                      healthcheck: {test: "nc db 80 </dev/null", interval: 500ms, timeout: 2s, retries: 1}
                      placement: {node: n2}
                    """);

            FleetNetwork.cutOff(node);

            eventually(() -> assertThat(node.reeve("status --all").out())
                    .contains("is unhealthy, and is left running while a dependency is not ready"));
            FleetNetwork.reconnect(node);
            eventually(() -> assertThat(box.reeve("node ls").out()).doesNotContain("degraded"));
            assertThat(box.service("app").get("restarts").asInt()).isZero();
            box.reeve("down");
        }
    }
}
