package dev.reeve.host.network;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class NetworkLayoutTest {
    private final LayoutFixture fixture = new LayoutFixture();

    @Test
    void onlyANetworkWithARunningMemberHasABridge() throws Exception {
        assertThat(fixture.reserve("services: {web: {image: box}}").layout().liveBridges())
                .isEmpty();
        assertThat(fixture.start("web.1").layout().liveBridges())
                .map(BridgeNetwork::name)
                .containsExactly("shop_default");
    }

    @Test
    void anInternalNetworkReachesTheHostButCarriesNoPortsOrDefaultRoute() throws Exception {
        NetworkLayout layout = fixture.reserve("""
                services: {db: {image: box, networks: [back]}, web: {image: box, networks: [back, front]}}
                networks: {back: {internal: true}, front: {}}
                """).layout();
        NetworkMember db = fixture.member("db.1");
        NetworkMember web = fixture.member("web.1");

        assertThat(layout.hostLease(db)).map(NetworkMember.Lease::network).hasValue("shop_back");
        assertThat(layout.inboundLease(db)).isEmpty();
        assertThat(layout.outboundLease(db)).isEmpty();
        assertThat(List.of(layout.hostLease(web), layout.inboundLease(web), layout.outboundLease(web)))
                .allSatisfy(lease ->
                        assertThat(lease).map(NetworkMember.Lease::network).hasValue("shop_front"));
    }

    @Test
    void replicasAndMembersWithACommonAliasShareTraffic() throws Exception {
        NetworkLayout layout = fixture.reserve("""
                services:
                  blue: {image: box, networks: {default: {aliases: [api]}}}
                  green: {image: box, networks: {default: {aliases: [api]}}}
                  db: {image: box}
                  web: {image: box, scale: 2}
                """).layout();

        assertThat(layout.members())
                .filteredOn(layout::sharesTraffic)
                .map(NetworkMember::service)
                .containsExactly("blue", "green", "web", "web");
    }
}
