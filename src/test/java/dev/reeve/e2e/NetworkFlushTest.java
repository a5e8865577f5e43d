package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;

class NetworkFlushTest extends EndToEnd {
    @AsBothUsers
    void networksStayApartAndPortsWorkThroughAFlushOrTheLossOfTheTablesOwner() {
        TestImages.isolateWithImage(box);
        NeighbourHost.add(box, "wan", "198.51.100");
        NeighbourHost.asRoot(box, "$wan ip route delete default"); // so that only NAT brings an answer back
        NeighbourHost.asRoot(box, "echo 0 65534 >/proc/sys/net/ipv4/ping_group_range"); // for slirp4netns
        box.up("""
                a: {image: box, command: httpd -f -h /etc, healthcheck: {tcp: 80}, ports: ["8080:80"], stop_signal: SIGKILL}
                b: {image: box, command: httpd -f -h /etc, healthcheck: {tcp: 80}, networks: [other], stop_signal: SIGKILL}
                """, "networks: {other: }");
        String nft = "nsenter --net --target " + owner().pid() + " nft ";
        String fromB = "nsenter --net --target " + box.process("b").pid();
        String a = box.service("a").at("/container/addresses/shop_default").asString();
        Runnable expectIntact = () ->
                assertThat(NeighbourHost.asRoot(box, """
                        timeout 1 %1$s busybox wget -qO- %2$s/hostname || echo apart
                        %1$s busybox ping -c1 -W10 198.51.100.2 >/dev/null && echo out
                        timeout 10 busybox wget -qO- 127.0.0.1:8080/hostname""".formatted(fromB, a))).isEqualTo("apart\nout\na-1\n");

        NeighbourHost.asRoot(box, nft + "flush ruleset");
        eventually(
                () -> assertThat(NeighbourHost.asRoot(box, nft + "list tables")).containsPattern("reeve-\\w{6}\n"));

        TestBox.kill(box.agent());
        TestBox.kill(owner());
        expectIntact.run();

        box.reeve("up");
        ProcessId owner = owner();
        TestBox.kill(box.agent());
        NeighbourHost.asRoot(box, "nsenter --net --target " + owner.pid() + " nft flush ruleset");
        expectIntact.run();

        box.reeve("up");
        assertThat(owner()).as("adopted").isEqualTo(owner);
    }

    private ProcessId owner() {
        String record = box.shell("head -c 512 $REEVE_HOME/state/helpers/instances/_helpers.copy-*/record")
                .out();
        return ProcessId.of(Integer.parseInt(record.replaceFirst("(?s).* pid=(\\d+).*", "$1")))
                .orElseThrow();
    }
}
