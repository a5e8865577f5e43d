package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.Outcome;
import dev.reeve.fleet.Administrator;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.wire.Ask;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** What needs the kernel's WireGuard, which only the lab has. {@link InLab} runs it. */
final class FleetInLab {
    private FleetInLab() {}

    /** The server is in the lab's own network, where this JVM can call it. */
    static void containersTalkOverTheKernelsWireguard() throws IOException, InterruptedException {
        try (Sandbox server = new Sandbox(Who.ROOT);
                Sandbox one = new Sandbox(Who.ROOT);
                Sandbox two = new Sandbox(Who.ROOT)) {
            server.shell("""
                    set -e
                    modprobe wireguard
                    ip link set lo up; ip link add switch up type bridge; ip address add 10.9.0.1/24 dev switch
                    mkdir -p $REEVE_HOME/etc; echo 'fleet: {heartbeat: 20s}' >$REEVE_HOME/etc/server.yaml
                    "$0" server init; "$0" server start""");
            Administrator admin = new Administrator(server.home(), ServerAddress.parse("127.0.0.1"));
            List<Job> joining = List.of(join(server, admin, one, 2), join(server, admin, two, 3));
            joining.forEach(job -> job.exits(0));

            Outcome outcome = admin.up("shop", """
                    {web: {image: box, pull_policy: never, command: httpd -f -h /bin, stop_signal: SIGKILL, placement: {node: n2}},
                      app: {image: box, pull_policy: never, command: sleep 600, stop_signal: SIGKILL, placement: {node: n3}}}""");

            assertThat(outcome.failures()).isEmpty();
            assertThat(two.shell("ip -details link").out())
                    .contains("wireguard")
                    .doesNotContain("tun");
            eventually(
                    () -> two.shell("\"$0\" exec -p shop app -- sh -c 'timeout 50 wget -qO- web/sh | cmp - /bin/sh'"));
            admin.call(new Ask.Down("shop", true), Outcome.class);
            eventually(() -> assertThat(two.shell("ip -details link").out()).doesNotContain("wireguard"));
            server.shell("kill -9 $(cat $REEVE_HOME/run/server-*.pid)");
        }
    }

    private static Job join(Sandbox server, Administrator admin, Sandbox node, int number) throws InterruptedException {
        TestImages.isolate(node);
        server.shell(
                "ip link add to%d up master switch type veth peer name eth0 netns %d".formatted(number, node.holder()));
        return node.start(
                "bash", "-ec", """
                ip link set eth0 up; ip address add 10.9.0.%1$d/24 dev eth0
                mkdir -p $REEVE_HOME/state; mount -t tmpfs none $REEVE_HOME/state
                "$0" image load $IMAGES/box.tar
                "$0" agent join 10.9.0.1 --name n%1$d --token %2$s""".formatted(number, admin.token(Duration.ofHours(1))), node.launcher.toString());
    }
}
