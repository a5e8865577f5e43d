package dev.reeve.host.network;

import static dev.reeve.host.network.LayoutFixture.name;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Subnet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressAllocatorTest {
    private static final String WEB = "services: {web: {image: box}}\n";

    private final LayoutFixture fixture = new LayoutFixture();

    private static String network(String config) {
        return "networks: {default: {ipam: {config: [{" + config + "}]}}}\n";
    }

    private static String fixed(String service, String address) {
        return "services: {" + service + ": {image: box, networks: {default: {ipv4_address: " + address + "}}}}\n"
                + network("subnet: 10.9.0.0/24");
    }

    @Test
    void anAutomaticSubnetAvoidsTheHostsRoutesAndIsFilledFromTheBottom() throws Exception {
        fixture.routes.put(Subnet.parse("10.1.0.0/16"), "a route");

        fixture.reserve("services: {web: {image: box, scale: 2}}");

        assertThat(List.of(fixture.address("web.1"), fixture.address("web.2"))).containsExactly("10.2.0.2", "10.2.0.3");
        assertThat(fixture.layout().network("shop_default").mtu()).isEqualTo(fixture.mtu());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            subnet: 10.9.0.0/24                                 | 10.9.0.254
            subnet: 10.9.0.0/24, gateway: 10.9.0.254            | 10.9.0.253
            subnet: 10.9.0.0/24, aux_addresses: {a: 10.9.0.254} | 10.9.0.253
            subnet: 10.9.0.0/24, ip_range: 10.9.0.64/26         | 10.9.0.64
            """)
    void aDeclaredSubnetIsFilledFromTheTopUnlessItHasARange(String config, String address) throws Exception {
        assertThat(fixture.reserve(WEB + network(config)).address("web.1")).isEqualTo(address);
    }

    @Test
    void aRestartKeepsTheAddressAndGetsANewLink() throws Exception {
        fixture.reserve(WEB).start("web.1");
        NetworkMember.Lease first = fixture.member("web.1").leases().getFirst();

        fixture.stop("web.1");
        fixture.start("web.1");

        assertThat(fixture.address("web.1")).isEqualTo(first.address());
        assertThat(List.of(
                        first.link(),
                        fixture.member("web.1").leases().getFirst().link()))
                .containsExactly("rvabcdefv1", "rvabcdefv2");
    }

    @Test
    void theEndOfAnEarlierRunDoesNotEndTheCurrentOne() throws Exception {
        fixture.reserve(WEB).start("web.1");

        fixture.editor.release(allocator -> allocator.endRun(name("web.1"), "earlier"));

        assertThat(fixture.member("web.1").isRunning()).isTrue();
    }

    @Test
    void anIdleMemberGivesUpAnAddressThatAnotherDeclares() throws Exception {
        fixture.reserve(WEB + network("subnet: 10.9.0.0/24")).reserve(fixed("db", "10.9.0.254"));

        assertThat(List.of(fixture.address("db.1"), fixture.address("web.1")))
                .containsExactly("10.9.0.254", "10.9.0.253");
    }

    @Test
    void aRunningMemberKeepsAnAddressThatAnotherDeclares() throws Exception {
        fixture.reserve(WEB + network("subnet: 10.9.0.0/24")).start("web.1");

        assertThatIOException()
                .isThrownBy(() -> fixture.reserve(fixed("db", "10.9.0.254")))
                .withMessage("the address 10.9.0.254 is in use by shop/web");
    }

    @Test
    void aFullSubnetFailsTheWholeChange() {
        assertThatIOException()
                .isThrownBy(() -> fixture.reserve("services: {web: {image: box, scale: 14}}"))
                .withMessage("the network shop_default has no address left in 10.1.0.0/28");
        assertThat(fixture.layout()).isEqualTo(NetworkLayout.empty("boot"));
    }

    @Test
    void anIdleNetworkMovesWhenTheHostGainsARouteIntoIt() throws Exception {
        fixture.reserve("services: {web: {image: box, scale: 2}}");
        fixture.routes.put(Subnet.parse("10.1.0.0/24"), "a VPN");

        fixture.start("web.1");

        assertThat(List.of(fixture.address("web.1"), fixture.address("web.2"))).containsExactly("10.2.0.2", "10.2.0.3");
    }

    @Test
    void aDeclaredSubnetDoesNotMove() throws Exception {
        fixture.reserve(WEB + network("subnet: 10.9.0.0/24"));
        fixture.routes.put(Subnet.parse("10.9.0.0/16"), "a VPN");

        assertThatIOException().isThrownBy(() -> fixture.start("web.1")).withMessageContaining("overlaps a VPN");
    }

    @Test
    void aNetworksSettingsChangeOnlyWhileItIsIdle() throws Exception {
        fixture.reserve(WEB).start("web.1");
        String changed = WEB + network("subnet: 10.9.0.0/24");

        assertThatIOException()
                .isThrownBy(() -> fixture.reserve(changed))
                .withMessageContaining("exists with other settings");
        fixture.stop("web.1");
        assertThat(fixture.reserve(changed).address("web.1")).isEqualTo("10.9.0.254");
    }

    @Test
    void anExternalNetworkMustExistAndOutlivesItsMembers() throws Exception {
        String manifest = WEB + "networks: {default: {name: shared, external: true}}";
        assertThatIOException()
                .isThrownBy(() -> fixture.reserve(manifest))
                .withMessageContaining("reeve network create shared");

        fixture.editor.edit(allocator -> allocator.createNetwork(NetworkSpec.plain("shared", false)));
        assertThat(fixture.reserve(manifest).address("web.1")).isEqualTo("10.1.0.2");
        fixture.editor.retain("shop", Map.of());

        assertThat(fixture.layout().members()).isEmpty();
        assertThat(fixture.layout().networks()).map(BridgeNetwork::name).containsExactly("shared");
    }

    @Test
    void aOneOffRunHasNoNamesOrPortsAndDisappearsWhenItEnds() throws Exception {
        ServiceSpec spec = LayoutFixture.instances("services: {web: {image: box, ports: ['8080:80']}}")
                .get(LayoutFixture.id("web.1"));
        fixture.editor.edit(allocator -> {
            allocator.allocate("once", LayoutFixture.id("web.1"), spec, false);
            allocator.startRun("once", "token");
        });

        NetworkMember member = fixture.layout().member("once").orElseThrow();
        assertThat(member.forwards()).isEmpty();
        assertThat(member.leases().getFirst().names()).isEmpty();

        fixture.editor.release(allocator -> allocator.endRun("once", "token"));
        assertThat(fixture.layout().members()).isEmpty();
        assertThat(fixture.layout().networks()).isEmpty();
    }
}
