package dev.reeve.routing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.json.Json;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.Routing;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AllocatorTest {
    private static final Naming NAMING = new Naming("abcdef");
    private static final Survey HOST = new Survey(
            Map.of(
                    "eth1",
                    new Survey.Link(true, List.of(), "", 0),
                    "eth1.100",
                    new Survey.Link(true, List.of(), "eth1", 100)),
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

    private static Survey.Entry route(String target, String link, boolean viaRouter) {
        return new Survey.Entry(target.contains(":"), "", "", target, List.of(link), viaRouter);
    }

    private static Book declare(Book book, String project, String... gateways) {
        String services = Stream.of(gateways)
                .map(text -> text.replace("|", ": {command: a, gateway: {socks5: 1, ") + "}}")
                .collect(joining(", "));
        Routing routing =
                FakeHost.withManifest("services: {" + services + "}").load().routing();
        return new Allocator(book, HOST, NAMING).declare(project, routing, Instant.EPOCH);
    }

    @Test
    void aGatewayKeepsWhatItWasGivenAndTakesNothingOfAnothers() {
        Book first = declare(Book.EMPTY, "home", "a|", "b|vlan: {parent: eth1}");
        Book second = declare(declare(first, "home", "b|vlan: {parent: eth1}"), "work", "c|vlan: {parent: eth1}");

        assertThat(second.slots())
                .map(slot -> slot.service().name() + " " + slot.index() + " "
                        + slot.vlan().id() + " " + slot.vlanSubnet())
                .containsExactly("c 1 102 10.128.103.0/24", "b 2 101 10.128.102.0/24");
        assertThat(Json.read(Json.write(second), Book.class)).isEqualTo(second);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            parent: eth2                         | There is no interface eth2
            parent: eth1, id: 100                | is taken by eth1.100
            parent: eth1, subnet: 192.168.0.0/23 | overlaps the host's route to 192.168.0.0/24
            """)
    void whatIsTheHostsIsRefused(String keys, String words) {
        assertThatThrownBy(() -> declare(Book.EMPTY, "home", "a|vlan: {" + keys + "}"))
                .hasMessageContaining(words);
    }

    @Test
    void theLanIsWhatIsPrivateAndOnNoUplinkEvenOneThatIsDown() {
        Lan lan = Lan.NONE.after(HOST, List.of(), NAMING);
        Survey down = new Survey(Map.of(), HOST.routes().subList(1, 5), Map.of());

        assertThat(List.of(lan, lan.after(down, List.of(), NAMING))).allSatisfy(found -> {
            assertThat(found.subnets()).containsExactly("10.128.101.0/24");
            assertThat(found.prefixes()).containsExactly("2001:db8:1::/64");
        });
        assertThat(lan.after(HOST, List.of("dmz"), NAMING).subnets()).containsExactly("198.51.100.0/24");
    }
}
