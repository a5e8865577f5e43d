package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Checks container networks. The test's namespace is the host, and its interface {@code wan} leads to the namespace
 * {@code lan}.
 */
class NetworksTest extends EndToEnd {
    /** A web server that answers with its host name. */
    private static final String WEB = """
            x-web: &web
              image: box
              command: [sh, -c, 'mkdir -p /w; hostname >/w/index.html; exec httpd -f -h /w']
              healthcheck: {tcp: 80}
              stop_signal: SIGKILL
            """;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @BeforeEach
    void prepareHost() {
        TestImages.isolateWithImage(box);
        TestProcess lan =
                box.start("unshare", "--net", "sh", "-c", "echo $$ >lan.pid; exec busybox httpd -f -p 80 -h .");
        box.write("index.html", "lan\n");
        box.environment.put(
                "LAN", "nsenter --net --target " + box.processIn("lan.pid").pid());
        box.environment.put("LAN_PID", Integer.toString(lan.id().pid()));
        box.shell("""
                set -e
                ip link add wan up type veth peer name eth0 netns $LAN_PID
                ip address add 198.51.100.1/24 dev wan
                ip route add 10.0.0.0/8 via 198.51.100.2
                $LAN sh -ec 'ip address add 198.51.100.2/24 dev eth0; ip link set eth0 up'""");
        box.start(
                "sh",
                "-c",
                "exec $LAN dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --address=/outside.test/198.51.100.2");
    }

    /** Requests each URL with the command prefix {@code from}. Returns the answers, with a dash for each failure. */
    private List<String> fetch(String from, String... urls) {
        String script = "for url in " + String.join(" ", urls)
                + "; do timeout 1 busybox wget -qO- $url 2>/dev/null || echo -; done";
        return box.shell(from + " sh -c '" + script + "'").out().lines().toList();
    }

    private static String in(String service) {
        return "\"$0\" exec " + service;
    }

    private String address(String service, String network) {
        return box.service(service).at("/container/addresses/" + network).asString();
    }

    @Test
    void aNetworkReservedForAChangeThatWasNeverStoredIsReleased() {
        String project = WEB + "services: {web: {<<: *web, networks: [%s]}}\nnetworks: {old: {}, new: {}}\n";
        String layout = "$REEVE_HOME/state/networks.json";
        box.write("reeve.yaml", project.formatted("new"));
        box.shell("\"$0\" up && \"$0\" stop && cp " + layout + " reserved.json");
        box.write("reeve.yaml", project.formatted("old"));
        box.shell("\"$0\" up && \"$0\" stop && \"$0\" agent stop");

        box.shell("tee " + layout + "{,.copy} <reserved.json && \"$0\" agent start");

        assertThat(box.reeve("network ls").out()).contains("shop_old").doesNotContain("shop_new");
    }

    @Test
    void namesAndPortsLeadWhereTheyShouldAndNowhereElse() {
        box.write("reeve.yaml", WEB + """
                services:
                  front: {<<: *web, ports: ["8080:80", "127.0.0.1:8081:80", "198.51.100.1:8082:80", "80"], container_name: door, links: ["both:pal"]}
                  both: {<<: *web, networks: {default: {aliases: [www.example.test]}, back: }, extra_hosts: ["host:host-gateway"]}
                  back: {<<: *web, networks: {back: {ipv4_address: 172.31.5.9}}}
                  pair: {<<: *web, scale: 2, ports: ["8083:80"], networks: [other]}
                  side: {image: box, command: sleep 600, stop_signal: SIGKILL, network_mode: "service:front", backoff: {initial: 10ms}}
                  tool:
                    command: busybox wget -qO seen $$REEVE_ADDRESS_FRONT; exec busybox httpd -f -p 127.0.0.1:9000
                    ports: ["127.0.0.1:9000:9000"]
                    healthcheck: {tcp: 9000}
                    depends_on: [front]
                  private: {command: "busybox httpd -f -p 127.0.0.1:9001", healthcheck: {tcp: 9001}}
                networks:
                  other:
                  back: {internal: true, ipam: {config: [{subnet: 172.31.5.0/24}]}}
                """);
        box.reeve("up");
        box.start("busybox", "httpd", "-f", "-p", "9002");
        String front = address("front", "shop_default");
        String chosen = box.service("front").at("/container/ports/3").asString().replace(":80/tcp", "");
        box.shell("$LAN ip route add default via 198.51.100.1");

        assertThat(front).as("clear of the route to 10.0.0.0/8").startsWith("172.");
        assertThat(box.read("seen")).isEqualTo("front-1\n");
        assertThat(fetch(
                        "",
                        "127.0.0.1:8080",
                        "127.0.0.1:8081",
                        "127.0.0.1:8082",
                        "198.51.100.1:8081",
                        "198.51.100.1:8082",
                        "127.0.0.1:" + chosen))
                .containsExactly("front-1", "front-1", "-", "-", "front-1", "front-1");
        assertThat(fetch("", "127.0.0.1:8083", "127.0.0.1:8083")).containsExactlyInAnyOrder("pair-1", "pair-2");
        assertThat(fetch("$LAN", "198.51.100.1:8080", "198.51.100.1:8081", "198.51.100.1:8082", front))
                .containsExactly("front-1", "-", "front-1", "-");
        assertThat(fetch(
                        in("front"),
                        "both",
                        "pal",
                        "www.example.test",
                        "door",
                        "198.51.100.1:8080",
                        "tool:9000",
                        "private:9001",
                        "back",
                        "172.31.5.9",
                        address("pair", "shop_other")))
                .containsExactly("both-1", "both-1", "both-1", "front-1", "front-1", "lan", "-", "-", "-", "-");
        assertThat(fetch(in("back"), "both", "198.51.100.2", "198.51.100.1:8080"))
                .containsExactly("both-1", "-", "-");
        assertThat(fetch(in("both"), "tool:9000", "back.shop_back", "host:9002"))
                .containsExactly("lan", "back-1", "lan");
        assertThat(fetch(in("side"), "127.0.0.1", "both")).containsExactly("front-1", "both-1");
        assertThat(box.execIn("back", "nslookup -type=a outside.test 2>&1 || true"))
                .contains("NXDOMAIN");
        box.shell("$LAN ip route del default");
        assertThat(fetch(in("both"), "back", "front", "outside.test"))
                .as("only NAT brings the last answer back")
                .containsExactly("back-1", "front-1", "lan");

        box.reeve("kill front");
        eventually(() -> assertThat(fetch(in("side"), "127.0.0.1")).containsExactly("front-1"));
        assertThat(address("front", "shop_default")).isEqualTo(front);
    }

    @Test
    void namesAndPortsOutliveTheAgentAndOutsideDamageIsRepaired() {
        box.write("reeve.yaml", WEB + "services: {a: {<<: *web, ports: ['8080:80']}, b: *web}");
        box.reeve("up");
        String fromB = "nsenter --all --target " + box.process("b").pid();

        TestBox.kill(box.agent());
        assertThat(fetch("", "127.0.0.1:8080")).containsExactly("a-1");
        assertThat(fetch(fromB, "a")).containsExactly("a-1");

        box.shell(
                "nft flush table ip $(nft list tables | grep -o 'reeve-......$'); ip link delete $(ip -brief link show type bridge | cut -d' ' -f1)");
        box.reeve("agent start");
        eventually(() -> assertThat(fetch(fromB, "a")).containsExactly("a-1"));
        assertThat(fetch("", "127.0.0.1:8080")).containsExactly("a-1");

        assertThat(box.reeve("doctor --quick").out()).containsPattern("containers.forwarding +ok");
        box.shell(
                "nft 'add table ip filter; add chain ip filter FORWARD { type filter hook forward priority 0; policy drop; }'");
        assertThat(box.reeve("doctor --quick").out())
                .contains("chain FORWARD of table ip filter drops forwarded packets");
    }

    @Test
    void anExternalNetworkJoinsProjectsAndAMacvlanJoinsTheLan() {
        box.write("reeve.yaml", WEB + """
                services:
                  proxy: {<<: *web, networks: [edge]}
                  direct: {<<: *web, networks: {lan: {ipv4_address: 198.51.100.50}}}
                networks:
                  edge: {external: true}
                  lan: {driver: macvlan, driver_opts: {parent: wan}, ipam: {config: [{subnet: 198.51.100.0/24, gateway: 198.51.100.2}]}}
                """);
        box.write(
                "blog.yaml",
                WEB
                        + "name: blog\nservices: {site: {<<: *web, networks: [default, edge]}, db: *web}\nnetworks: {edge: {external: true}}");
        assertThat(box.startReeve("up").exits(1).err()).contains("reeve network create edge");

        assertThat(box.reeve("network create edge").out()).isEqualTo("edge: created\n");
        assertThat(box.reeve("network create edge").out()).isEqualTo("edge: already exists\n");
        box.reeve("up");
        box.reeve("up -f blog.yaml");

        assertThat(fetch(in("proxy"), "site", "db")).containsExactly("site-1", "-");
        assertThat(fetch("$LAN", "198.51.100.50")).containsExactly("direct-1");
        assertThat(fetch(in("direct"), "198.51.100.2")).containsExactly("lan");
        assertThat(box.startReeve("network rm edge").exits(1).err()).contains("blog/site, shop/proxy");
        box.write(
                "clash.yaml",
                WEB
                        + "name: clash\nservices: {a: *web}\nnetworks: {default: {ipam: {config: [{subnet: 10.1.0.0/24}]}}}");
        assertThat(box.startReeve("up -f clash.yaml").exits(1).err())
                .contains("overlaps the host's route to 10.0.0.0/8");
    }

    @Test
    void aRollingUpdateRefusesNoConnectionAndASidecarIsAskedToStop() {
        String manifest = WEB + """
                services:
                  pair: {<<: *web, command: [sh, -c, "sleep 1; exec httpd -f -h /etc"], scale: 2, ports: ["8080:80"], labels: {v: "%s"}, deploy: {update_config: {monitor: 10ms}}}
                  owner: *web
                  side:
                    image: box
                    command: [sh, -c, "trap 'echo asked; exit 0' TERM; touch /up; while :; do sleep 0.1; done"]
                    healthcheck: {test: [CMD, test, -e, /up]}
                    network_mode: service:owner
                """;
        box.write("reeve.yaml", manifest.formatted(1));
        box.reeve("up");
        box.write("reeve.yaml", manifest.formatted(2));
        TestProcess client = box.start(
                "sh",
                "-c",
                "until test -e enough; do timeout 1 busybox wget -qO- 127.0.0.1:8080/hostname; sleep 0.02; done");

        box.reeve("up");
        box.write("enough", "");
        box.reeve("kill owner");

        assertThat(client.exits(0).out()).contains("pair-1", "pair-2");
        assertThat(client.err()).doesNotContain("refused");
        eventually(() -> assertThat(box.service("side").get("restarts").asInt()).isPositive());
        assertThat(box.logs("side")).contains("asked");
    }
}
