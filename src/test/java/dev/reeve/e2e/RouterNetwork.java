package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.nio.file.Path;
import tools.jackson.databind.JsonNode;

/**
 * Sets a test up as the router of {@code household.sh}, with a local resolver and a name server on the simulated
 * internet.
 */
record RouterNetwork(TestBox box) {
    static final String INTERNET_IPV4 = "203.0.113.7";
    static final String INTERNET_IPV6 = "2001:db8::7";
    static final String ROUTER = "192.168.1.1";
    /** The source address that the internet sees for a proxy on the router. */
    static final String PROXIED = "10.99.0.1";

    static final String NO_ANSWER = "nothing";

    static final String DELETE_IP_RULES =
            "for family in -4 -6; do ip $family rule | sed -n 's/^\\([0-9]\\{4\\}\\):.*/rule delete priority \\1/p' | ip $family -batch -; done";

    private static final Path FILES = Checkout.SOURCES.resolve("src/test/resources/dev/reeve/e2e");

    RouterNetwork {
        TestImages.isolate(box);
        box.shell("bash " + FILES.resolve("household.sh"));
        String names = "exec dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --no-resolv ";
        box.start("ip", "netns", "exec", "far", "sh", "-c", names + "--address=/far.test/" + INTERNET_IPV4);
        box.start(
                "sh",
                "-c",
                names + "--server=" + INTERNET_IPV4
                        + " --query-port=5353 --cache-size=0 --bind-interfaces --interface=lan");
        startTraffic(box, "far", "internet");
    }

    /** Starts one of the long-running programs of {@code traffic.py}. */
    TestProcess startTraffic(String machine, String program) {
        return startTraffic(box, machine, program);
    }

    private static TestProcess startTraffic(TestBox box, String machine, String program) {
        TestProcess job = box.start(
                "ip",
                "netns",
                "exec",
                machine,
                "python3",
                FILES.resolve("traffic.py").toString(),
                program);
        eventually(() -> assertThat(job.out()).as(job.err()).contains("ready"));
        return job;
    }

    /** Sends a request from a device, and returns the answer. {@code kind} is tcp, udp, dns or dns-tcp. */
    String request(String device, String kind, String host) {
        return box.start(
                        "ip",
                        "netns",
                        "exec",
                        device,
                        "python3",
                        FILES.resolve("traffic.py").toString(),
                        "ask",
                        kind,
                        host)
                .exits(0)
                .out()
                .strip();
    }

    /** Returns the source address that the internet sees for the device. */
    String visibleAddress(String device) {
        return request(device, "tcp", INTERNET_IPV4);
    }

    void awaitProxied(String device) {
        eventually(() -> assertThat(visibleAddress(device)).isEqualTo(PROXIED));
    }

    /**
     * Counts the packets that reached the internet directly since the last call: those from the router's resolver, and
     * from every device except the guest.
     */
    long takeLeaks() {
        return Long.parseLong(box.shell("ip netns exec far nft reset counter inet watch direct")
                .out()
                .replaceFirst("(?s).*packets (\\d+).*", "$1"));
    }

    JsonNode route(String name) {
        return box.reeve("route ls --json")
                .json()
                .get("routes")
                .valueStream()
                .filter(route -> route.get("name").asString().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** Returns the main process of the routing helper whose name matches the shell pattern. */
    ProcessId helper(String name) {
        String record = box.shell("head -c 512 $REEVE_HOME/state/routing/instances/_helpers." + name + ".1/record")
                .out();
        return ProcessId.of(Integer.parseInt(record.replaceFirst("(?s).* pid=(\\d+).*", "$1")))
                .orElseThrow();
    }

    String hostState() {
        return box.shell(
                        "ip -brief link | cut -d' ' -f1; nft list ruleset; for family in -4 -6; do ip $family rule; ip $family route show table all | grep -v fe80; done")
                .out();
    }
}
