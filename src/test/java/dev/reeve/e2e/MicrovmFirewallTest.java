package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;

/**
 * Checks what a guest can reach. The test's namespace is the host, and the link-local addresses belong to a simulated
 * neighbour.
 */
@Tag("lab")
class MicrovmFirewallTest extends EndToEnd {
    private static final String HOST = "198.51.100.1";

    /** Returns the addresses that answer the guest. It tries them in parallel, because most time out. */
    private List<String> reached(String... addresses) {
        String script = "for to in " + String.join(" ", addresses)
                + "; do (timeout 8 wget -qO/dev/null $to/hostname 2>/dev/null && echo $to) & done; wait";
        return box.execIn("vm", script).lines().toList();
    }

    @AsBothUsers
    void aGuestReachesOnlyItsProjectsPortsOnTheHostAndWhatItIsAllowed() {
        TestKernel.isolateWithKernel(box);
        NeighbourHost.add(box, "wan", "198.51.100");
        NeighbourHost.asRoot(box, """
                $wan sh -ec 'ip address add 169.254.77.1/32 dev eth0; ip address add 169.254.77.2/32 dev eth0'
                ip route add 169.254.77.0/24 via 198.51.100.2""");
        box.write("www/hostname", "");
        box.startAsTester(List.of("sh", "-c", "exec $wan busybox httpd -f -h www"));
        box.startAsTester(List.of(
                "sh",
                "-c",
                "exec $wan dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts"
                        + " --address=/outside.test/198.51.100.2"));
        for (String port : List.of("9002", "9003", HOST + ":9000")) {
            box.start("busybox", "httpd", "-f", "-h", "www", "-p", port);
        }
        String web =
                "{image: box, command: httpd -f -h /etc, healthcheck: {tcp: 80}, stop_signal: SIGKILL, ports: [%s]}";
        box.write("other.yaml", "name: other\nservices: {web: " + web.formatted("'8081:80'") + "}");
        box.reeve("up -f other.yaml");
        box.up("""
                vm:
                  image: box
                  runtime: microvm
                  command: sleep 600
                  mem_limit: 128m
                  stop_signal: SIGKILL
                  network_allow: ["host:9003", "169.254.77.2:80"]
                web: %s
                tool: {command: "busybox httpd -f -h www -p 127.0.0.1:9000", ports: ["127.0.0.1:9000:9000"], healthcheck: {tcp: 9000}}
                """.formatted(web.formatted("'8080:80'")));
        String[] allowed = {"web", "tool:9000", "outside.test", HOST + ":8080", HOST + ":9003", "169.254.77.2"};
        String[] denied = {"tool:9002", "tool:8081", HOST + ":9000", HOST + ":9002", HOST + ":8081", "169.254.77.1"};

        eventually(() -> assertThat(reached(allowed)).containsExactlyInAnyOrder(allowed));
        assertThat(reached(denied)).isEmpty();
        box.execIn("web", "wget -qO- 169.254.77.1/hostname " + HOST + ":9002/hostname " + HOST + ":8081/hostname");

        NeighbourHost.asRoot(box, "ip address add 203.0.113.1/32 dev wan");
        eventually(() ->
                assertThat(reached("203.0.113.1:9002", "203.0.113.1:9003")).containsExactly("203.0.113.1:9003"));
    }
}
