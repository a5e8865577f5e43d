package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Checks IP forwarding. The test's namespace is a host between two neighbours, which both use it as their router. */
class ForwardingTest extends EndToEnd {
    private static final String WEB = "web: {image: box, command: sleep 600, stop_signal: SIGKILL}";
    private static final String WAN = "198.51.100.2";
    private static final String LAN = "192.168.7.2";
    private static final String OTHER_HOME = "REEVE_HOME=$PWD/other \"$0\" ";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @BeforeEach
    void prepareHost() {
        TestImages.isolateWithImage(box);
        box.shell("echo 0 | tee /proc/sys/net/ipv4/conf/{all,default}/forwarding");
        NeighbourHost.add(box, "wan", "198.51.100");
        NeighbourHost.add(box, "lan", "192.168.7");
    }

    private boolean reaches(String from, String address) {
        return NeighbourHost.pings(box, from, address);
    }

    private String inWeb() {
        return "nsenter --net --target " + box.process("web").pid();
    }

    private String sysctls() {
        return box.shell("grep -r . /proc/sys/net/ipv4/conf /proc/sys/net/ipv6/conf/*/{forwarding,accept_ra} | sort")
                .out();
    }

    @Test
    void onlyContainersAreForwardedAndTheLastAgentPutsTheSysctlsBack() {
        box.shell("echo 7 >/proc/sys/net/ipv4/conf/lan/tag; echo 0 >/proc/sys/net/ipv4/conf/all/accept_redirects");
        String before = sysctls();
        box.up(WEB);
        String web = inWeb();
        assertThat(reaches(web, WAN)).isTrue();
        assertThat(reaches("$wan", LAN)).isFalse();

        TestBox.kill(box.agent());
        box.shell("nft flush ruleset");
        NeighbourHost.add(box, "late", "192.168.8");
        assertThat(reaches(web, "192.168.8.2")).isTrue();
        assertThat(reaches("$wan", LAN)).isFalse();
        assertThat(reaches("$late", LAN)).isFalse();
        box.shell("ip link delete late");

        try {
            box.shell(OTHER_HOME + "image load <$IMAGES/box.tar && " + OTHER_HOME + "up");
            assertThat(reaches(web, WAN)).isTrue();
            box.reeve("down");
            assertThat(reaches(OTHER_HOME + "exec web", WAN)).isTrue();
            assertThat(reaches("$wan", LAN)).isFalse();
        } finally {
            box.shell(OTHER_HOME + "agent stop --stop-services");
        }
        assertThat(sysctls()).isEqualTo(before);
        assertThat(box.shell("nft list ruleset").out()).isEmpty();
    }

    @Test
    void forwardingThatTheOwnerTurnsOnBeforeOrLaterIsLeftAlone() {
        NeighbourHost.add(box, "dmz", "192.168.9");
        box.shell("echo 1 | tee /proc/sys/net/ipv4/conf/{lan,dmz}/forwarding");
        NeighbourHost.add(box, "port1", "192.168.10");
        NeighbourHost.add(box, "port2", "192.168.11");
        box.shell("""
                set -e
                ip link add switch up type bridge
                for port in port1 port2; do ip address flush dev $port; ip link set $port master switch; done
                $port2 ip address add 192.168.10.3/24 dev eth0""");
        String before = sysctls();
        box.up(WEB
                + "\nleaf: {image: box, command: sleep 600, stop_signal: SIGKILL, sysctls: [net.ipv4.ip_forward=0]}");
        String inside = "cat /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/eth0/forwarding";
        assertThat(box.execIn("web", inside)).as("as under Docker").isEqualTo("1\n1\n");
        assertThat(box.execIn("leaf", inside)).isEqualTo("0\n0\n");
        assertThat(reaches("$dmz", LAN)).isTrue();
        assertThat(reaches("$port1", "192.168.10.3")).as("bridged").isTrue();
        assertThat(reaches("$wan", LAN)).isFalse();
        box.reeve("stop");
        assertThat(sysctls()).isEqualTo(before);

        box.reeve("start");
        box.shell("echo 1 >/proc/sys/net/ipv4/ip_forward");
        eventually(() -> assertThat(reaches("$wan", LAN)).isTrue());

        box.shell("echo 0 >/proc/sys/net/ipv4/ip_forward");
        eventually(() -> assertThat(reaches(inWeb(), WAN)).isTrue());
        assertThat(reaches("$wan", LAN)).isFalse();

        box.shell("\"$0\" agent stop && echo 1 >/proc/sys/net/ipv4/ip_forward && \"$0\" down");
        assertThat(reaches("$wan", LAN)).isTrue();
    }
}
