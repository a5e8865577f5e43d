package dev.reeve.agent.routing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.RoutingSpec;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GatewayAllocatorTest {
    private static final RoutingNames NAMES = new RoutingNames("abcdef");
    private static final HostRoutingSnapshot HOST = new HostRoutingSnapshot(
            Map.of(
                    "eth1",
                    new HostRoutingSnapshot.Link(true, List.of(), "", 0),
                    "eth1.100",
                    new HostRoutingSnapshot.Link(true, List.of(), "eth1", 100)),
            List.of(
                    route("default", "wan", true),
                    route("192.168.0.0/24", "wan", false),
                    route("2001:db8:0::/64", "wan", false),
                    route("10.128.101.0/24", "eth1", false),
                    route("2001:db8:1::/64", "eth1", false),
                    route("198.51.100.0/24", "dmz", false),
                    route("128.0.0.0/1", "tun0", false),
                    route("10.8.0.0/24", "tun0", false)),
            Map.of());

    private static HostRoutingSnapshot.Route route(String target, String link, boolean viaRouter) {
        return new HostRoutingSnapshot.Route(target.contains(":"), "", "", target, List.of(link), viaRouter);
    }

    private static RoutingState declare(RoutingState state, String project, String... gateways) {
        String services = Stream.of(gateways)
                .map(text -> text.replace("|", ": {command: a, gateway: {socks5: 1, ") + "}}")
                .collect(joining(", "));
        RoutingSpec routing =
                FakeHost.withManifest("services: {" + services + "}").load().routing();
        return new GatewayAllocator(state, HOST, NAMES).declare(project, routing, Instant.EPOCH);
    }

    @Test
    void aGatewayKeepsItsAllocationAndAvoidsThoseOfOthers() {
        RoutingState first = declare(RoutingState.EMPTY, "home", "a|", "b|vlan: {parent: eth1}");
        RoutingState second =
                declare(declare(first, "home", "b|vlan: {parent: eth1}"), "work", "c|vlan: {parent: eth1}");

        assertThat(second.slots())
                .map(allocation -> allocation.service().name() + " " + allocation.index() + " "
                        + allocation.vlan().id() + " " + allocation.vlanSubnet())
                .containsExactly("c 1 102 10.128.103.0/24", "b 2 101 10.128.102.0/24");
        assertThat(Json.read(Json.write(second), RoutingState.class)).isEqualTo(second);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            parent: eth2                         | There is no interface eth2
            parent: eth1, id: 100                | is taken by eth1.100
            parent: eth1, subnet: 192.168.0.0/23 | overlaps the host's route to 192.168.0.0/24
            """)
    void aVlanThatConflictsWithTheHostIsRefused(String keys, String message) {
        assertThatThrownBy(() -> declare(RoutingState.EMPTY, "home", "a|vlan: {" + keys + "}"))
                .hasMessageContaining(message);
    }

    @Test
    void theLanIsThePrivateSubnetsOutsideCurrentAndFormerUplinks() {
        LanAccess lan = LanAccess.NONE.updatedFrom(HOST, List.of(), NAMES);
        HostRoutingSnapshot down =
                new HostRoutingSnapshot(Map.of(), HOST.routes().subList(1, 5), Map.of());

        assertThat(List.of(lan, lan.updatedFrom(down, List.of(), NAMES))).allSatisfy(found -> {
            assertThat(found.subnets()).containsExactly("10.128.101.0/24");
            assertThat(found.prefixes()).containsExactly("2001:db8:1::/64");
        });
        assertThat(lan.updatedFrom(HOST, List.of("dmz"), NAMES).subnets()).containsExactly("198.51.100.0/24");
    }
}
