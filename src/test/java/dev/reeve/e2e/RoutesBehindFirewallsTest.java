package dev.reeve.e2e;

import static dev.reeve.e2e.Household.FAR;
import static dev.reeve.e2e.Household.NOTHING;
import static dev.reeve.e2e.Household.ROUTER;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RoutesBehindFirewallsTest extends EndToEnd {
    @Override
    protected Who who() {
        return Who.ROOT;
    }

    @Test
    void ufwLetsDevicesReachTheirGatewayAndTheKillSwitchStillHolds() {
        Household home = new Household(box);
        new Firewalls(box).box().shell("ufw route allow in on lan && ufw --force enable");
        try {
            Job up = box.up("""
                    proxy:
                      command: [microsocks, -i, 127.0.0.1]
                      gateway: {socks5: 1080, dns: 203.0.113.7, helper: redsocks}
                    """, "routes: {tv: {devices: [192.168.1.30], via: proxy}}");

            assertThat(up.err()).doesNotContain("warning");
            home.awaitProxied("tv");
            assertThat(home.ask("tv", "dns", ROUTER)).isEqualTo(FAR);
            box.reeve("stop");
            assertThat(home.seen("tv")).isEqualTo(NOTHING);
            assertThat(home.takeLeaks()).isZero();
        } finally {
            box.reeve("down");
        }
        assertThat(box.shell("iptables -S").out()).doesNotContain("reeve");
    }
}
