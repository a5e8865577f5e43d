package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class MetricsTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void promtoolAcceptsThemAndTheyAreOnTheNetworkOnlyOnRequest() throws IOException {
        box.up(
                "web: {command: sleep 600, scale: 2, backoff: {initial: 0s}, healthcheck: {test: 'true'}}\njob: {command: 'true'}");
        TestBox.kill(box.process("web"));
        eventually(() -> assertThat(box.reeve("metrics").out().lines())
                .contains(
                        "reeve_instances{project=\"shop\",service=\"web\",state=\"running\"} 2.0",
                        "reeve_instances{project=\"shop\",service=\"job\",state=\"completed\"} 1.0",
                        "reeve_instance_restarts_total{project=\"shop\",replica=\"1\",service=\"web\"} 1.0",
                        "reeve_instance_lost_log_bytes_total{project=\"shop\",replica=\"2\",service=\"web\"} 0.0",
                        "reeve_probes_total{project=\"shop\",result=\"passed\",service=\"web\"} 3.0",
                        "reeve_reconcile_actions_total{action=\"launch\"} 4.0",
                        "reeve_reconcile_errors_total{kind=\"launch\"} 0.0",
                        "reeve_runs_ended_total{outcome=\"signalled\"} 1.0",
                        "reeve_start_duration_seconds_count 4")
                .anyMatch(line -> line.matches("reeve_instance_memory_bytes.* [1-9].*")));
        box.shell("set -o pipefail; \"$0\" metrics | promtool check metrics");
        assertThat(box.shell("ss -Hltunp").out())
                .doesNotContain("pid=" + box.agent().pid() + ",");

        int port;
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            port = taken.getLocalPort();
            box.writeSettings("metrics: {listen: " + port + "}");
            box.restartAgent();
            assertThat(box.reeve("status").err())
                    .contains("Metrics are not served on 127.0.0.1:" + port + ": address already in use");
        }
        box.restartAgent();
        String address = "http://127.0.0.1:" + port;
        assertThat(box.shell("curl -fsS " + address + "/metrics | tee scrape; promtool check metrics <scrape")
                        .out())
                .contains("reeve_instances{");
        assertThat(box.shell("curl -s -w '%{http_code}' " + address + "/v1/status")
                        .out())
                .endsWith("404");
    }

    @Test
    void theDoctorNeedsNoAgentGivesAFixForAllThatIsMissingAndFailsOnlyForWhatIsBroken() {
        List<JsonNode> checks = box.reeve("doctor --quick --json")
                .json()
                .get("checks")
                .valueStream()
                .toList();
        assertThat(checks)
                .allMatch(check -> check.get("status").asString().equals("ok")
                        == check.get("fix").isNull());
        assertThat(checks)
                .map(check -> check.get("name").asString())
                .contains("mem_limit", "sandbox.read_only", "secrets");
        assertThat(box.home()).doesNotExist();

        box.writeSettings("metrics: {listn: 1}");
        assertThat(box.startReeve("doctor --quick").exits(1).out())
                .containsPattern("settings +broken .*Did you mean 'listen'");
        box.writeSettings("");
    }
}
