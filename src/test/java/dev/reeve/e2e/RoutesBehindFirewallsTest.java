package dev.reeve.e2e;

import static dev.reeve.e2e.RouterNetwork.INTERNET_IPV4;
import static dev.reeve.e2e.RouterNetwork.NO_ANSWER;
import static dev.reeve.e2e.RouterNetwork.ROUTER;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RoutesBehindFirewallsTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void ufwLetsDevicesReachTheirGatewayAndTheKillSwitchStillHolds() {
        RouterNetwork home = new RouterNetwork(box);
        new TestFirewalls(box).box().shell("ufw route allow in on lan && ufw --force enable");
        try {
            TestProcess up = box.up("""
                    proxy:
                      command: [microsocks, -i, 127.0.0.1]
                      gateway: {socks5: 1080, dns: 203.0.113.7, helper: redsocks}
                    """, "routes: {tv: {devices: [192.168.1.30], via: proxy}}");

            assertThat(up.err()).doesNotContain("warning");
            home.awaitProxied("tv");
            assertThat(home.request("tv", "dns", ROUTER)).isEqualTo(INTERNET_IPV4);
            box.reeve("stop");
            assertThat(home.visibleAddress("tv")).isEqualTo(NO_ANSWER);
            assertThat(home.takeLeaks()).isZero();
        } finally {
            box.reeve("down");
        }
        assertThat(box.shell("iptables -S").out()).doesNotContain("reeve");
    }
}
