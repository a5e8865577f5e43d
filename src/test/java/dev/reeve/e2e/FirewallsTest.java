package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/**
 * Runs containers alongside the host's firewall. The test's namespace is the host, and {@code wan} leads to another
 * machine.
 */
@Order(EndToEnd.SLOW)
class FirewallsTest extends EndToEnd {
    private static final String PROJECT = """
            x-web: &web
              image: box
              command: [sh, -c, 'mkdir -p /w; echo ok >/w/index.html; exec httpd -f -h /w']
              healthcheck: {tcp: 80}
              stop_signal: SIGKILL
            services:
              front: {<<: *web, ports: ["8080:80"]}
              admin: {<<: *web, ports: ["8081:80", "127.0.0.1:8082:80"]}
              apart: {<<: *web, networks: [other]}
              tool: {command: "busybox httpd -f -p 127.0.0.1:9000", ports: ["127.0.0.1:9000:9000"], healthcheck: {tcp: 9000}}
            networks: {other: {}}
            """;

    private static final String WEB_SERVER = "busybox httpd -f -p 80 -h .";
    private static final String ALL_RULES = "nft --stateless list ruleset; iptables -S; cat /etc/ufw/user*.rules";

    private TestFirewalls firewalls;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @BeforeEach
    void prepareHost() {
        TestImages.isolateWithImage(box);

        firewalls = new TestFirewalls(box);
        box.write("index.html", "ok\n");
        box.write("reeve.yaml", PROJECT);
        box.start("busybox", "httpd", "-f", "-p", "9002");
        NeighbourHost.add(box, "wan", "198.51.100", WEB_SERVER);
        box.shell(
                "ip route add default via 198.51.100.2; echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables || true");
    }

    /** Returns the URLs that answer a request made with the command prefix {@code from}. */
    private List<String> reached(String from, String... urls) {
        return box.shell(from + " sh -c 'for url in " + String.join(" ", urls)
                        + "; do timeout 2 busybox wget -qO /dev/null $url 2>/dev/null && echo $url & done; wait'")
                .out()
                .lines()
                .toList();
    }

    private void assertOpenPorts(String... ports) {
        eventually(() -> assertThat(reached("$wan", "198.51.100.1:8080", "198.51.100.1:8081"))
                .map(url -> url.split(":", 2)[1])
                .containsExactlyInAnyOrder(ports));
    }

    /** Returns a check that each container reaches what it should, and nothing more. The check needs no agent. */
    private Runnable connectivity(boolean hostIsClosed) {
        JsonNode front = box.service("front");
        String gateway =
                front.at("/container/addresses/shop_default").asString().replaceAll("\\d+$", "1");
        String admin =
                box.service("admin").at("/container/addresses/shop_default").asString();
        String apart =
                box.service("apart").at("/container/addresses/shop_other").asString();
        return () -> eventually(() -> {
            assertThat(reached(
                            "nsenter --net --target " + front.get("pid").asInt(),
                            "198.51.100.2",
                            admin,
                            gateway + ":9000",
                            apart,
                            hostIsClosed ? gateway + ":9002" : ""))
                    .containsExactlyInAnyOrder("198.51.100.2", admin, gateway + ":9000");
            assertThat(reached("", "127.0.0.1:8082")).hasSize(1);
        });
    }

    private List<String> warnings(String service, String about) {
        return warnings(service).stream()
                .filter(warning -> warning.contains(about))
                .toList();
    }

    private List<String> warnings(String service) {
        return box.service(service)
                .get("warnings")
                .valueStream()
                .map(JsonNode::asString)
                .toList();
    }

    @Test
    void ufwLetsContainersOutAndKeepsPublishedPortsClosedUntilTheUserOpensThem() {
        box.shell("ufw default deny outgoing && ufw --force enable && ufw reload");
        String before = box.shell(ALL_RULES).out();

        assertThat(box.reeve("up").err())
                .contains("front: ufw blocks its port 8080/tcp for other machines", "`ufw allow 8081/tcp`")
                .doesNotContain("8082", "apart: ufw");
        connectivity(true).run();
        assertOpenPorts();
        assertThat(box.reeve("doctor --quick").out()).containsPattern("containers.forwarding +ok .*ufw");

        firewalls.applySuggestion(warnings("front"));
        assertOpenPorts("8080");
        assertThat(warnings("front")).isEmpty();
        box.shell("ufw deny 8081");
        firewalls.applySuggestion(warnings("admin"));
        assertOpenPorts("8080", "8081");
        box.shell(
                "ufw --force delete 1 && ufw delete deny 8081 && ufw delete allow in on wan to any port 8081 proto tcp");
        box.shell("\"$0\" down && \"$0\" up");

        Runnable connected = connectivity(true);
        TestBox.kill(box.agent());
        box.shell("ufw reload && ufw disable && ufw --force enable");
        connected.run();
        assertOpenPorts("8080");

        box.shell("\"$0\" down && ufw delete allow 8080/tcp && ufw reload");
        assertThat(box.shell(ALL_RULES).out().lines())
                .containsExactlyInAnyOrderElementsOf(before.lines().toList());
    }

    @Test
    void dockersPolicyClosesNothingButAUfwThatIsEnabledLaterDoes() {
        firewalls.useLegacyIptables();
        NeighbourHost.add(box, "docker0", "172.17.0", WEB_SERVER);
        box.shell("echo 1 >/proc/sys/net/ipv4/ip_forward; " + TestFirewalls.DOCKER);

        assertThat(box.reeve("up").err()).doesNotContain("warning");
        connectivity(false).run();
        assertOpenPorts("8080", "8081");
        String inFront = "nsenter --net --target " + box.process("front").pid();
        assertThat(reached(inFront, "172.17.0.2")).isEmpty();

        box.shell("ufw allow 8081/tcp && ufw route allow in on lo && ufw --force enable");
        assertOpenPorts("8081");
        connectivity(true).run();
        assertThat(reached(inFront, "172.17.0.2")).isEmpty();
        box.shell("ufw default allow routed");
        assertOpenPorts("8081");
        assertThat(warnings("front")).singleElement().asString().contains("`ufw allow 8080/tcp`");

        box.shell("ufw disable && \"$0\" stop && \"$0\" agent stop --stop-services");
        assertThat(box.shell(ALL_RULES).out()).doesNotContain("reeve-", " rv");
    }

    @Test
    void firewalldFiltersPublishedPortsLikeHostPorts() {
        firewalls.startBus();
        box.reeve("up");
        TestProcess daemon = firewalls.startFirewalld();

        connectivity(true).run();
        assertOpenPorts();
        assertThat(warnings("front")).singleElement().asString().startsWith("firewalld blocks its port 8080/tcp");
        firewalls.applySuggestion(warnings("front"));
        assertOpenPorts("8080");
        assertThat(warnings("front")).isEmpty();
        box.shell(
                "firewall-cmd --zone=work --add-source=198.51.100.2 && firewall-cmd --zone=work --add-port=8081-8089/tcp");
        assertOpenPorts("8081");
        assertThat(warnings("admin")).isEmpty();
        box.shell("firewall-cmd --reload");
        assertOpenPorts("8080");

        Runnable connected = connectivity(true);
        TestBox.kill(box.agent());
        TestBox.signal(daemon.id(), "TERM");
        daemon.awaitExit();
        box.shell("nft flush ruleset");
        firewalls.startFirewalld();
        connected.run();
        assertOpenPorts("8080");

        box.reeve("down");
        assertThat(box.shell("nft list ruleset; firewall-cmd --permanent --list-all-zones")
                        .out())
                .doesNotContainPattern("reeve|rv[0-9a-f]{6}");
    }

    @Test
    void aRulesetThatFiltersOnlyInputClosesPublishedPortsToo() {
        box.write("rules.nft", """
                table inet mine {
                  set friends { type ipv4_addr; flags interval; elements = { 198.51.100.0/24 }; }
                  chain input {
                    type filter hook input priority 0; policy drop;
                    ct state vmap { established : accept, invalid : drop }
                    iifname vmap { "lo" : accept, "wan" : jump outside }
                    limit rate 1/minute log prefix "dropped "
                  }
                  chain outside {
                    fib daddr type != local drop
                    tcp dport vmap { 22 : accept, 23 : drop }
                    meta l4proto { tcp, udp } th dport 53 accept
                    ip saddr @friends tcp dport { 443, 8081 } counter accept
                  }
                }
                """);
        box.shell("nft --file rules.nft");

        assertThat(box.reeve("up").err()).contains("front: chain input of table inet mine blocks its port 8080/tcp");
        assertOpenPorts("8081");
        TestBox.kill(box.agent());
        box.shell("nft flush ruleset && nft --file rules.nft");
        assertOpenPorts("8081");
        firewalls.applySuggestion(warnings("front", "8080/tcp"));
        assertOpenPorts("8080", "8081");

        for (String rule : List.of(
                "meta l4proto . th dport { tcp . 80, tcp . 8081 } accept",
                "th dport @ports accept",
                "ip saddr . tcp dport { 198.51.100.0/24 . 1-80, 198.51.100.0/24 . 8081-8089 } accept",
                "socket transparent 1 accept; tcp dport 8081 accept", // which nft refuses in the forward hook
                "fib daddr . iif type != { local, broadcast } drop; ip daddr . tcp dport vmap @pairs")) {
            box.write("rules.nft", """
                    delete table inet mine
                    table inet mine {
                      set ports { type inet_service; elements = { 80, 8081 }; }
                      map pairs { type ipv4_addr . inet_service : verdict; elements = { 198.51.100.1 . 8081 : accept }; }
                      chain input { type filter hook input priority 0; policy drop; ct state established accept; iif lo accept; %s; }
                    }
                    """.formatted(rule));
            box.shell("nft --file rules.nft");
            assertOpenPorts("8081");
            assertThat(warnings("admin", "8081/tcp")).as(rule).isEmpty();
            assertThat(box.shell("nft list tables").out()).as(rule).containsPattern("reeve-\\w+-input-");
            firewalls.applySuggestion(warnings("front", "8080/tcp"));
            assertOpenPorts("8080", "8081");
        }

        box.shell("nft delete table inet mine && iptables -A INPUT -p tcp --dport 8080 -j REJECT");
        assertOpenPorts("8081");
        firewalls.applySuggestion(warnings("front", "chain INPUT of table ip filter blocks"));
        assertOpenPorts("8080", "8081");
        box.reeve("down");
        assertThat(box.shell("nft list ruleset").out()).doesNotContain("reeve");
    }

    @Test
    void aUsersRulesetIsLeftAloneAndEachWarningSuggestsAWorkingRule() {
        box.write("rules.nft", """
                table inet mine {
                  set open { type inet_service; elements = { 22, 443 }; }
                  chain in { type filter hook input priority 0; policy drop; iif lo accept; ct state established accept; tcp dport @open accept; }
                  chain through { type filter hook forward priority 0; ct state vmap { established : accept, invalid : drop }; jump rest; }
                  chain rest { iifname "eth7" accept; reject; }
                }
                """);
        box.shell("nft --file rules.nft && iptables -P FORWARD DROP");
        String before = box.shell("nft list table inet mine; iptables -S").out();

        assertThat(box.reeve("up").err())
                .contains(
                        "chain through of table inet mine",
                        "chain FORWARD of table ip filter",
                        "drops forwarded packets");
        assertThat(box.shell("nft list table inet mine; iptables -S").out()).isEqualTo(before);
        assertThat(box.reeve("doctor --quick").out()).containsPattern("containers.forwarding +missing");

        for (String trouble : List.of("forwarded packets", "processes", "8080/tcp")) {
            firewalls.applySuggestion(warnings("front", trouble));
        }
        connectivity(true).run();
        assertOpenPorts("8080");
        assertThat(warnings("front")).isEmpty();
    }
}
