package dev.reeve.host.network;

import static dev.reeve.host.network.LayoutFixture.name;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PublishedPortsTest {
    private final LayoutFixture fixture = new LayoutFixture();

    private void start(int replicas, String port) throws Exception {
        fixture.reserve("services: {web: {image: box, scale: " + replicas + ", ports: ['" + port + "']}}");
        for (int replica = 1; replica <= replicas; replica++) {
            fixture.start("web." + replica);
        }
    }

    private List<String> rules(Set<String> skipped, Set<String> neverHealthy) {
        return new PublishedPorts(fixture.layout(), new UnreadyMembers(skipped, neverHealthy), false).rules();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            80:80             | false | tcp dport 80 dnat to 10.1.0.2
            127.0.0.1:8080:80 | false | ip daddr 127.0.0.1 tcp dport 8080 dnat to 10.1.0.2:80
            127.0.0.1:8080:80 | true  | ip daddr 10.0.2.100 tcp dport 8080 dnat to 10.1.0.2:80
            70-71:90-91/udp   | false | udp dport 70-71 dnat to 10.1.0.2 : udp dport map { 70 : 90, 71 : 91 }
            """)
    void aPortIsRedirectedToItsMember(String port, boolean rootless, String rule) throws Exception {
        start(1, port);

        assertThat(new PublishedPorts(fixture.layout(), UnreadyMembers.NONE, rootless).rules())
                .containsExactly(rule);
    }

    @Test
    void replicasGetEqualShares() throws Exception {
        start(3, "80:80");

        assertThat(rules(Set.of(), Set.of()))
                .containsExactly(
                        "tcp dport 80 numgen inc mod 3 == 0 dnat to 10.1.0.2",
                        "tcp dport 80 numgen inc mod 2 == 0 dnat to 10.1.0.3",
                        "tcp dport 80 dnat to 10.1.0.4");
    }

    @Test
    void anUnreadyReplicaIsSkippedUnlessAllAreUnready() throws Exception {
        start(2, "80:80");

        assertThat(rules(Set.of(name("web.1")), Set.of())).containsExactly("tcp dport 80 dnat to 10.1.0.3");
        assertThat(rules(Set.of(name("web.1"), name("web.2")), Set.of())).isEqualTo(rules(Set.of(), Set.of()));
    }

    @Test
    void aReplicaThatWasNeverHealthyGetsOnlyItsOwnConnections() throws Exception {
        start(2, "80:80");

        assertThat(rules(Set.of(), Set.of(name("web.1"))))
                .containsExactly("ip saddr 10.1.0.2 tcp dport 80 dnat to 10.1.0.2", "tcp dport 80 dnat to 10.1.0.3");
    }

    @Test
    void aClosedDnsPortServesOnlyReplicasAndResolvers() throws Exception {
        start(1, "53:53/udp");

        assertThat(rules(Set.of(), Set.of(name("web.1"))))
                .endsWith(
                        "ip saddr { 10.1.0.2 } udp dport 53 dnat to 10.1.0.2",
                        "meta skuid 65534 udp dport 53 dnat to 10.1.0.2",
                        "udp dport 53 drop");
    }

    @Test
    void aStoppedMemberHasNoRule() throws Exception {
        start(1, "80:80");
        fixture.stop("web.1");

        assertThat(rules(Set.of(), Set.of())).isEmpty();
    }
}
