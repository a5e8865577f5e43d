package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static dev.reeve.e2e.TestBox.freePort;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ProbesTest extends SharedAgentFixture {
    /**
     * Starts a server, and an idle service for each probe. {@code verdicts} maps each probe to its error, or to "" if
     * it must pass.
     */
    private void expect(String server, Map<String, String> verdicts) {
        List<String> probes = List.copyOf(verdicts.keySet());
        box.manifest("server: " + server + "\n"
                + IntStream.range(0, probes.size())
                        .mapToObj(i -> "p" + i
                                + ": {command: sleep 600, depends_on: [server], start_timeout: 5m, healthcheck: {"
                                + probes.get(i) + "}}\n")
                        .collect(joining()));
        box.reeve("up --no-wait");
        for (int i = 0; i < probes.size(); i++) {
            String name = "p" + i;
            String probe = probes.get(i);
            eventually(() -> assertThat(box.service(name).toString())
                    .as(probe)
                    .contains(verdicts.get(probe).isEmpty() ? "\"healthy\"" : verdicts.get(probe)));
        }
        assertThat(box.reeve("status").out() + box.events()).doesNotContain("secret");
    }

    /** No package registry has AdGuard Home, so nginx imitates its responses. */
    @Test
    void httpHttpsAndAdGuardProbesCheckRealResponses() {
        int plain = freePort();
        int secure = freePort();
        box.shell(
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out ca.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1");
        box.write("nginx.conf", """
                daemon off; master_process off; pid pid; events {}
                http {
                  access_log off;
                  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
                  server {
                    listen 127.0.0.1:%d; listen 127.0.0.1:%d ssl; ssl_certificate ca.pem; ssl_certificate_key key;
                    location / { return 204; }
                    location /broken { return 503; }
                    location /moved { return 302 /broken; }
                    location = /control/status {
                      if ($http_authorization != "Basic YWRtaW46c2VjcmV0") { return 403; }
                      return 200 '{"protection_enabled":true,"running":true}';
                    }
                    location = /idle/control/status { return 200 '{"protection_enabled":true,"running":false}'; }
                    location = /other/control/status { return 200 '<html>'; }
                  }
                }
                """.formatted(plain, secure));
        String http = "http://127.0.0.1:" + plain;
        String https = "https://127.0.0.1:" + secure;

        expect(
                "{command: nginx -e stderr -p . -c nginx.conf, healthcheck: {tcp: " + plain + "}}",
                Map.ofEntries(
                        Map.entry("http: " + plain, ""),
                        Map.entry("http: '" + http + "/moved'", ""),
                        Map.entry("http: '" + http + "/broken', status: [200, 5xx]", ""),
                        Map.entry("http: '" + http + "/broken?key=secret'", "status 503, not 200-399"),
                        Map.entry("http: '" + http + "', status: 200", "status 204, not 200"),
                        Map.entry("http: '" + https + "'", "certification path"),
                        Map.entry("http: '" + https + "', ca_file: ca.pem", ""),
                        Map.entry("http: 'https://localhost:" + secure + "', ca_file: ca.pem", "localhost found"),
                        Map.entry("http: 'https://localhost:" + secure + "', insecure: true", ""),
                        Map.entry("adguard: 'http://admin:secret@127.0.0.1:" + plain + "'", ""),
                        Map.entry("adguard: " + plain, "status 403"),
                        Map.entry("adguard: '" + http + "/idle'", "DNS server is not running"),
                        Map.entry("adguard: '" + http + "/other'", "not AdGuard Home's status")));
    }

    @Test
    void aSocks5ProbeShakesHandsWithARealProxy() throws IOException {
        int port = freePort();
        try (ServerSocket silent = new ServerSocket(0, 1000, InetAddress.getLoopbackAddress())) {
            expect(
                    "{command: microsocks -i 127.0.0.1 -p %d -u user -P secret, healthcheck: {tcp: %<d}}"
                            .formatted(port),
                    Map.of(
                            "socks5: 'user:secret@127.0.0.1:" + port + "'",
                            "",
                            "socks5: 'user:secret2@" + port + "'",
                            "refused the user and password",
                            "socks5: " + port,
                            "requires a login",
                            "tcp: " + silent.getLocalPort(),
                            "",
                            "tcp: '127.0.0.1:1'",
                            "connection refused",
                            "timeout: 200ms, socks5: " + silent.getLocalPort(),
                            "no answer within 200ms",
                            "timeout: 200ms, http: " + silent.getLocalPort(),
                            "no answer within 200ms"));
        }
    }

    @Test
    void anUnhealthyServiceIsStoppedAndStarted() {
        box.up(
                "web: {command: 'touch well; exec sleep 600', healthcheck: {test: [CMD, ls, well], interval: 100ms, retries: 2}, backoff: {initial: 0s}}");
        ProcessId first = box.process("web");

        box.shell("rm well");

        eventually(
                () -> assertThat(box.events()).filteredOn("web healthy"::equals).hasSize(2));
        assertThat(box.events())
                .anyMatch(
                        event -> event.startsWith("web unhealthy") && event.contains("exit code 2: ls: cannot access"));
        assertThat(first.isAlive()).isFalse();
    }

    @Test
    void aProbesProcessesOutliveNeitherItsTimeoutNorTheAgent() {
        String hang =
                "%s: {command: sleep 600, healthcheck: {test: 'setsid sleep 600 & echo $$! >>%<s; wait', timeout: %s}}\n";
        box.manifest(hang.formatted("brief", "1s") + hang.formatted("long", "10m"));
        box.reeve("up --no-wait");

        eventually(() -> assertThat(box.read("brief").lines().count()).isGreaterThan(1));
        int first = Integer.parseInt(box.read("brief").lines().findFirst().orElseThrow());
        eventually(() -> assertThat(ProcessId.of(first)).isEmpty());
        ProcessId hanging = box.processIn("long");
        TestBox.kill(box.agent());

        eventually(() -> assertThat(hanging.isAlive()).isFalse());
    }
}
