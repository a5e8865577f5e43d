package dev.reeve.host.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Port;
import dev.reeve.manifest.spec.AllowedDestination;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MicrovmFilterTest {
    /** Returns a layout with one running member. {@code more} has extra JSON fields for it. */
    private static NetworkLayout layout(String more, List<HostService> hostServices) {
        return Json.read("""
                {"version": 2, "boot_id": "b", "serial": 1, "host_services": %s,
                 "networks": [{"spec": {"name": "net", "reserved": []}, "subnet": "172.30.0.0/24"}],
                 "members": [{"name": "run.shop.vm.1", "project": "shop", "service": "vm", "run": "token",
                   "leases": [{"network": "net", "address": "172.30.0.2", "names": [], "link": "v1"}],
                   "forwards": [], "upstream": [], "links": {} %s}]}
                """.formatted(Json.write(hostServices), more), NetworkLayout.class);
    }

    @Test
    void aGuestGetsItsProjectsPortsAndItsExceptionsBeforeTheHostAndLinkLocalAddressesAreDropped() {
        NetworkLayout layout = layout(
                ", \"allowed\": [\"host:514/udp\", \"169.254.7.0/24\"]",
                List.of(
                        new HostService("shop", "db", List.of(Port.parse("127.0.0.1:5432:5432"))),
                        new HostService(
                                "shop", "api", List.of(Port.parse("192.0.2.1:80:80"), Port.parse("[::1]:81:81"))),
                        new HostService("blog", "db", List.of(Port.parse("3306")))));

        String chains = new MicrovmFilter(layout, List.of("192.0.2.1")).chains();

        assertThat(chains).startsWith("""
                  chain microvm_0 {
                    ip saddr 172.30.0.2 ip daddr 172.30.0.1 icmp type echo-request accept
                    ip saddr 172.30.0.2 ip daddr 172.30.0.1 tcp dport 5432 accept
                    ip saddr 172.30.0.2 ip daddr 172.30.0.1 tcp dport 80 accept
                    ip daddr 192.0.2.1 tcp dport 80 accept
                    fib daddr type local udp dport 514 accept
                    ip daddr { 192.0.2.1 } udp dport 514 accept
                    ip daddr 169.254.7.0/24 accept
                    fib daddr type local drop
                    ip daddr { 192.0.2.1 } drop
                    ip daddr 169.254.0.0/16 drop
                  }
                """);
        assertThat(chains).contains("172.30.0.2 : jump microvm_0", "{ broadcast, multicast } drop");
    }

    @Test
    void aMemberThatTheReleaseStoredIsNotFiltered() {
        assertThat(new MicrovmFilter(layout("", List.of()), List.of()).chains()).isEmpty();
    }

    @Test
    void onAMacvlanOnlyExceptionsAreReachedAtLinkLocalAddresses() {
        List<AllowedDestination> allowed =
                List.of(AllowedDestination.parse("host"), AllowedDestination.parse("169.254.7.1:80"));

        assertThat(MicrovmFilter.forMacvlan(allowed))
                .containsExactly("ip daddr 169.254.7.1/32 tcp dport 80 return", "ip daddr 169.254.0.0/16 drop");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "db:5432",
                "host:0",
                "host:9-1",
                "host:1/sctp",
                "127.0.0.1:80",
                "fe80::1",
                "1.2.3.4/33",
                "host:1; drop"
            })
    void aMalformedExceptionIsRefused(String text) {
        assertThatThrownBy(() -> AllowedDestination.parse(text)).isInstanceOf(InvalidValueException.class);
    }
}
