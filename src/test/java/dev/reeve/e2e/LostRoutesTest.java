package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Checks that no device bypasses its gateway when the agent loses a file. */
class LostRoutesTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void aRouteOutlivesTheStoreItsOwnFileAndBothTogether() {
        RouterNetwork home = new RouterNetwork(box);
        String bare = home.hostState();
        box.up(
                "proxy: {command: microsocks -i 127.0.0.1, gateway: {socks5: 1080, dns: 203.0.113.7, helper: redsocks}}",
                "routes: {tv: {devices: [192.168.1.30], via: proxy}}");
        String agentless = "set -e; \"$0\" agent stop; cd $REEVE_HOME/state; ";
        try {
            box.shell(agentless + "rm -r agent.db* recovery routing/routes.json; \"$0\" agent repair");
            assertThat(home.route("tv").get("devices")).hasSize(1);
            assertThat(home.visibleAddress("tv"))
                    .as("through an unmanaged service")
                    .isEqualTo(RouterNetwork.PROXIED);

            box.reeve("up");
            box.shell(agentless + "echo junk | tee routing/routes.json{,.copy}");
            assertThat(box.startReeve("agent start").exits(1).err()).contains("routes.json is damaged", "agent repair");
            box.reeve("agent repair");
            home.awaitProxied("tv");
            assertThat(home.takeLeaks()).isZero();
        } finally {
            box.reeve("down");
        }
        assertThat(home.hostState()).isEqualTo(bare);
    }
}
