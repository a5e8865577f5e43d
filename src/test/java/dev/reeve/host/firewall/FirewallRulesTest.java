package dev.reeve.host.firewall;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.value.Port;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class FirewallRulesTest {
    private static final BlockedTraffic.Endpoint WEB =
            new BlockedTraffic.Endpoint("rv123456b+", "rv123456b1", "10.5.0.2");
    private static final AllowedTraffic TRAFFIC = new AllowedTraffic(List.of(WEB.bridges()), List.of(), WEB.bridges());
    private static final String DROPPING = "-P INPUT ACCEPT\n-P FORWARD DROP\n";

    private static IptablesFilter filter(String listing) {
        return IptablesFilter.parse("iptables-legacy", listing);
    }

    private static BlockedTraffic blockedTraffic(String listing, boolean filtersBridges) {
        return new BlockedTraffic(HostRules.of(List.of(filter(listing)), List.of(), List.of("wan"), filtersBridges));
    }

    private static Optional<String> published(String rules, String port) {
        return blockedTraffic(DROPPING + rules, false)
                .toPublished(WEB, Port.parse(port))
                .map(Object::toString);
    }

    @Test
    void aPortCountsAsOpenIfARuleOpensItByNumberToAnyone() {
        assertThat(published("-A FORWARD -s 10.1.0.0/16 -p tcp -m conntrack --ctorigdstport 8080 -j ACCEPT", "8080:80"))
                .isEmpty();
        assertThat(published("-N vpn\n-A FORWARD -i tun0 -j vpn\n-A vpn -p tcp --dport 70:90 -j ACCEPT", "8080:80"))
                .isEmpty();
        assertThat(published("-A FORWARD -s 1.2.3.4/32 -j DROP\n-A FORWARD -o rv+ -j ACCEPT", "8080:80"))
                .isEmpty();
        assertThat(published("", "127.0.0.1:8080:80")).isEmpty();

        for (String rule : List.of(
                "-s 10.1.0.0/16 -j ACCEPT",
                "-i docker0 -j ACCEPT",
                "-p tcp --dport 8080 -j ACCEPT",
                "-p udp --dport 80 -j ACCEPT",
                "-p tcp ! --dport 80 -j ACCEPT",
                "-m comment --comment \"-j ACCEPT\" -j LOG")) {
            assertThat(published("-A FORWARD " + rule, "8080:80")).as(rule).isPresent();
        }
        assertThat(published(
                        "-A FORWARD -p udp -m conntrack --ctorigdstport 5000 -j ACCEPT", "5000-5002:6000-6002/udp"))
                .get()
                .asString()
                .contains("chain FORWARD of iptables-legacy", "--ctorigdstport 5000:5002");
    }

    @Test
    void inputIsFilteredEvenIfSomeSendersMayUseEveryPort() {
        String lan = "-P FORWARD ACCEPT\n-A INPUT -s 10.1.0.0/16 -p tcp --dport 1:65535 -j ACCEPT\n";

        assertThat(filter("-P INPUT DROP\n" + lan).toTable().filtersOnlyInput(List.of("wan")))
                .isTrue();
        assertThat(filter("-P INPUT ACCEPT\n" + lan).toTable().filtersOnlyInput(List.of("wan")))
                .isFalse();
    }

    @Test
    void anInternalNetworkIsCutOffOnlyWhereBridgesAreFiltered() {
        assertThat(blockedTraffic(DROPPING, false).toForwarding(WEB, true)).isEmpty();
        assertThat(blockedTraffic(DROPPING, true).toForwarding(WEB, true))
                .get()
                .asString()
                .contains("cannot reach each other");
    }

    @Test
    void dockersPolicyIsForeseenToBeHarmlessButARuleOfTheUsersIsNot() {
        String docker = DROPPING + "-N DOCKER-USER\n-A FORWARD -j DOCKER-USER\n";

        assertThat(blockedTraffic(docker, true).predicted().toContainers(WEB.bridges(), false))
                .isEmpty();
        assertThat(blockedTraffic(docker + "-A DOCKER-USER -j DROP", true)
                        .predicted()
                        .toContainers(WEB.bridges(), false))
                .isPresent();
    }

    @Test
    void reevesJumpsComeAfterTheUsersRules() {
        String script =
                new IptablesChains(filter(DROPPING + """
                -N DOCKER-USER
                -A FORWARD -j DOCKER-USER
                -A FORWARD -i wan -j DROP
                -A DOCKER-USER -s 1.2.3.4/32 -j DROP
                -A DOCKER-USER -j RETURN
                """), "reeve-123456", TRAFFIC, List.of("wan"), false).script();

        assertThat(script.lines())
                .contains("-I DOCKER-USER 2 -j reeve-123456-docker", "-I FORWARD 3 -j reeve-123456-forward");
        assertThat(new IptablesChains(filter(DROPPING), "reeve-123456", TRAFFIC, List.of("wan"), false).isEmpty())
                .as("in a ruleset of the user's own")
                .isTrue();
    }

    @Test
    void everyNetworkOfDockersStaysClosedInEachVersionsRules() {
        for (String rule : List.of(
                "-A FORWARD -o br-1 -j DOCKER",
                "-A DOCKER-BRIDGE -o br-1 -j DOCKER",
                "-A DOCKER ! -i br-1 -o br-1 -j DROP",
                "-A DOCKER-ISOLATION-STAGE-1 ! -s 172.18.0.0/16 -o br-1 -j DROP",
                "-A DOCKER-INTERNAL ! -s 172.18.0.0/16 -o br-1 -j DROP")) {
            IptablesFilter docker =
                    filter(DROPPING + "-N DOCKER\n-N DOCKER-USER\n-A DOCKER-USER -o wan -j DROP\n" + rule);

            assertThat(new IptablesChains(docker, "reeve-123456", TRAFFIC, List.of("wan"), false)
                            .script()
                            .lines()
                            .filter(line -> line.endsWith("-j DROP")))
                    .as(rule)
                    .singleElement()
                    .asString()
                    .startsWith("-A reeve-123456-docker -i rv123456b+ -o br-1 ");
        }
    }

    @Test
    void theCopyOfTheInputRulesMatchesWhatTheClientAskedFor() {
        assertThat(IptablesInputCopy.of(filter("""
                -A INPUT -m conntrack --ctstate RELATED,DNAT -j ACCEPT
                -A INPUT -m conntrack --ctstate DNAT -j ACCEPT
                -A INPUT -m addrtype --dst-type BROADCAST -j DROP
                -A INPUT -d 192.0.2.1/32 -p tcp -m multiport --dports 80,90:99 -m comment --comment "a b" -j ACCEPT
                -A INPUT -p tcp -m multiport ! --dports 1,2 -j REJECT --reject-with tcp-reset
                -A INPUT -p tcp -m set --match-set ports dst -j ACCEPT
                -A INPUT -j LOG --log-prefix "x "
                """), "reeve-123456", "root").get("root"))
                .containsExactly(
                        "-m conntrack --ctstate RELATED -j ACCEPT",
                        "-p tcp -m conntrack --ctorigdst 192.0.2.1/32 -m conntrack --ctorigdstport 80 -j ACCEPT",
                        "-p tcp -m conntrack --ctorigdst 192.0.2.1/32 -m conntrack --ctorigdstport 90:99 -j ACCEPT",
                        "-p tcp -m conntrack ! --ctorigdstport 1 -m conntrack ! --ctorigdstport 2 -j REJECT");
    }
}
