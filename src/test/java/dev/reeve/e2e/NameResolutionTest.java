package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;

/**
 * Checks DNS in containers. The test's namespace is a host with a stub resolver on loopback, and a firewall that drops
 * input.
 */
class NameResolutionTest extends EndToEnd {
    private static final String BOX = "x-box: &box {image: box, command: sleep 600, stop_signal: SIGKILL}\n";
    private static final String DROP_INPUT = """
            nft 'table inet own { chain input { type filter hook input priority 0; policy drop;
              iif lo accept; ct state established accept; }; }'""";

    private void setUpHost(Consumer<TestBox> isolation) {
        isolation.accept(box);
        asRoot("""
                ip link add wan up type veth peer name far
                ip link set far up
                ip address add 198.51.100.1/24 dev wan
                printf 'nameserver 127.0.0.53\\nsearch old.test\\nsearch lan.test\\n' >/etc/resolv.conf""");
        serveNames(box.namespacePid(), "192.0.2.1", "--bind-interfaces --listen-address=127.0.0.53");
        serveNames(box.namespacePid(), "192.0.2.2", "--bind-interfaces --listen-address=198.51.100.1");
        eventually(() -> box.shell("busybox nslookup outside.test && busybox nslookup outside.test 198.51.100.1"));
    }

    /** Runs a script as root in the test's namespaces. */
    private void asRoot(String script) {
        box.startAsTester(List.of("nsenter", "--net", "--mount", "--target=" + box.namespacePid(), "sh", "-ec", script))
                .exits(0);
    }

    /** Starts a DNS server in the network namespace of a process. */
    private void serveNames(int pid, String answer, String options) {
        String command = "nsenter --net --target=" + pid + " dnsmasq --no-daemon --conf-file=/dev/null --no-resolv"
                + " --no-hosts --local=/#/ --host-record=outside.test," + answer + " " + options;
        box.startAsTester(List.of(command.split(" ", -1)));
    }

    /** Returns a script that prints the addresses of a name on one line. */
    private static String lookUp(String name) {
        return "echo $(nslookup -type=a " + name + ". | sed -n 's/^Address: //p' | sort);";
    }

    /** Returns a script that queries over TCP, and prints the last four bytes of the response as an address. */
    private static String lookUpOverTcp(String labels, int nameLength) {
        return "printf '\\0\\%o%s' | nc -w 9 127.0.0.11 53 | tail -c 4 | od -An -tu1 | xargs | tr ' ' .;"
                .formatted(nameLength + 18, "ab\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0" + labels + "\\0\\0\\1\\0\\1");
    }

    private String address(String service) {
        return box.service(service).at("/container/addresses/shop_default").asString();
    }

    @AsBothUsers
    void namesResolveBehindAFirewallBesideAServerOnPort53AndWithoutTheAgent() {
        setUpHost(TestImages::isolateWithImage);
        asRoot(DROP_INPUT);
        box.write("compose.yaml", BOX + """
                services:
                  app: *box
                  hole: {<<: *box, dns: [198.51.100.1], networks: {default: {ipv4_address: 172.31.9.9}}}
                  side: {<<: *box, network_mode: "service:hole"}
                  filtered: {<<: *box, dns: [127.0.0.1, 172.31.9.9]}
                networks: {default: {ipam: {config: [{subnet: 172.31.9.0/24}]}}}
                """);
        box.reeve("up");
        serveNames(box.process("hole").pid(), "192.0.2.3", "--port=53");
        eventually(() -> box.execIn("hole", "nslookup outside.test 127.0.0.1"));
        String app = address("app");
        String both = lookUp("app") + lookUp("outside.test");

        assertThat(box.execIn("app", "cat /etc/resolv.conf"))
                .isEqualTo("nameserver 127.0.0.11\nsearch lan.test\noptions ndots:0\n");
        assertThat(box.execIn("app", both).lines()).containsExactly(app, "192.0.2.1");
        assertThat(box.execIn("app", lookUpOverTcp("\\3APP", 3) + lookUpOverTcp("\\7outside\\4test", 12))
                        .lines())
                .containsExactly(app, "192.0.2.1");
        assertThat(box.execIn("side", both + lookUpOverTcp("\\3app", 3)).lines())
                .containsExactly(app, "192.0.2.2", app);
        assertThat(box.execIn("filtered", both).lines()).containsExactly(app, "192.0.2.3");
        box.write("ask", both);
        assertThat(box.shell("\"$0\" run --no-deps app sh <ask").out().lines()).containsExactly(app, "192.0.2.1");

        String enter = "nsenter --all --target " + box.process("app").pid() + " sh <ask";
        ProcessId shim = box.shim("app");
        box.stopAgent();
        assertThat(box.startAsTester(List.of("sh", "-c", enter)).exits(0).out().lines())
                .containsExactly(app, "192.0.2.1");
        ProcessHandle.of(shim.pid())
                .orElseThrow()
                .children()
                .filter(child -> child.info().command().orElse("").endsWith("reeve-shim"))
                .forEach(responder ->
                        TestBox.kill(ProcessId.of((int) responder.pid()).orElseThrow()));
        asRoot("nft flush chain inet own input");
        box.write("ask", lookUp("app"));
        assertThat(box.startAsTester(List.of("sh", "-c", enter)).exits(0).out())
                .as("from a new responder, with even the host's loopback closed")
                .isEqualTo(app + "\n");
        asRoot("nft delete table inet own");
        box.reeve("agent start");
    }

    @AsBothUsers
    @Tag("lab")
    void aGuestResolvesAtTheSameAddressBesideItsOwnServerOnPort53() {
        setUpHost(TestKernel::isolateWithKernel);
        asRoot(DROP_INPUT);
        box.write("compose.yaml", BOX + """
                services:
                  app: *box
                  vm: {<<: *box, runtime: microvm, mem_limit: 128m, command: httpd -f -p 53, start_timeout: 4m}
                """);
        box.reeve("up");
        String script = "head -n 1 /etc/resolv.conf;" + lookUp("app") + lookUp("outside.test")
                + lookUpOverTcp("\\3app", 3) + "ip address show eth0 | grep -c inet";

        assertThat(box.execIn("vm", script).lines())
                .containsExactly("nameserver 127.0.0.11", address("app"), "192.0.2.1", address("app"), "1");
    }

    @AsBothUsers
    void aContainerSeesItselfAsInDockerInEveryNetworkMode() {
        setUpHost(TestImages::isolateWithImage);
        box.write("compose.yaml", BOX + """
                services:
                  app:
                    <<: *box
                    hostname: front
                    domainname: example.test
                    container_name: Door
                    extra_hosts: ["far:192.0.2.9"]
                    networks: {default: {aliases: [www]}, back: }
                  side: {<<: *box, network_mode: "service:app"}
                  host: {<<: *box, network_mode: host}
                  none: {<<: *box, network_mode: none}
                networks: {back: }
                """);
        box.reeve("up");
        String names = "echo $(hostname) $HOSTNAME $(cat /etc/hostname);";
        String hosts = "grep -v ip6- /etc/hosts;";
        String back = box.service("app").at("/container/addresses/shop_back").asString();
        String host = box.shell("uname -n").out().strip();

        for (String service : List.of("app", "side")) {
            assertThat(box.execIn(service, names + "cat /proc/sys/kernel/domainname;" + hosts)
                            .lines())
                    .containsExactly(
                            "front front front",
                            "example.test",
                            "127.0.0.1\tlocalhost",
                            "192.0.2.9\tfar",
                            back + "\tfront.example.test front",
                            address("app") + "\tfront.example.test front");
        }
        box.execIn("app", "echo '# changed' >>/etc/resolv.conf");
        assertThat(box.execIn("side", "tail -n 1 /etc/resolv.conf")).isEqualTo("# changed\n");
        assertThat(box.execIn("host", names + "cat /etc/hosts"))
                .isEqualTo(String.join(" ", host, host, host) + "\n"
                        + box.shell("cat /etc/hosts").out());
        assertThat(box.execIn("none", names + hosts)).isEqualTo("none-1 none-1 none-1\n127.0.0.1\tlocalhost\n");
        assertThat(box.execIn(
                                "app",
                                lookUp("door") + lookUp("shop-app-1") + lookUp("front") + lookUp("www.shop_default"))
                        .lines())
                .containsExactly(back, back, back, address("app"));
        assertThat(box.execIn("app", "nslookup " + back)).contains("door.shop_back");
    }

    @AsBothUsers
    void onlyReplicasThatHaveBeenHealthyGetTrafficButPeersCanConnect() {
        setUpHost(TestImages::isolateWithImage);
        box.write("compose.yaml", BOX + """
                x-web: &web
                  <<: *box
                  command: [httpd, -f, -h, /etc]
                services:
                  web:
                    <<: *web
                    scale: 3
                    ports: ["8080:80"]
                    healthcheck: {test: 'test $$REEVE_REPLICA != 3 || test -e /well', start_interval: 200ms}
                  lone: {<<: *web, ports: ["8081:80"], healthcheck: {test: test -e /well, start_interval: 200ms}}
                  through: {<<: *web, ports: ["8082:80"], healthcheck: {http: "http://198.51.100.1:8082/hostname"}}
                  ping: {<<: *web, healthcheck: {test: wget -qO- pong/hostname}}
                  pong: {<<: *web, healthcheck: {test: wget -qO- ping/hostname}}
                  client: *box
                """);
        box.reeve("up --no-wait");
        eventually(() -> assertThat(box.services())
                .filteredOn(service -> service.get("state").asString().equals("running"))
                .hasSize(6));
        eventually(() -> box.execIn("client", "wget -qO- lone/hostname web-3/hostname"));
        String byName = "for i in $(seq 60); do wget -qO- web/hostname; done | sort -u";
        String byPort =
                "for port in 8080 8080 8080 8081; do busybox wget -qO- 127.0.0.1:$port/hostname; done | sort -u";

        assertThat(box.execIn("client", byName).lines()).containsExactly("web-1", "web-2");
        assertThat(box.shell(byPort).out().lines()).containsExactly("web-1", "web-2");
        assertThat(box.execIn("web", lookUp("web")).split(" ", -1)).hasSize(3);
        box.shell("\"$0\" agent stop && \"$0\" agent start && \"$0\" restart client");
        assertThat(box.shell(byPort).out().lines()).as("under a new agent").containsExactly("web-1", "web-2");

        box.shell("\"$0\" exec --index 3 web touch /well && \"$0\" exec lone touch /well && \"$0\" up");
        assertThat(box.shell(byPort).out().lines()).containsExactly("lone-1", "web-1", "web-2", "web-3");
        assertThat(box.execIn("client", byName).lines()).containsExactly("web-1", "web-2", "web-3");
    }
}
