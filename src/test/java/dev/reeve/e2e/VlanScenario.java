package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

/** Routes a device on a gateway's VLAN. Only the lab's kernel supports VLANs. */
final class VlanScenario {
    private VlanScenario() {}

    static void run(TestBox box) {
        box.shell("modprobe -a 8021q tun");
        TestImages.isolate(box);
        box.write(
                "lease",
                "#!/bin/sh\n[ $1 != bound ] || { ip address add $ip/$mask dev $interface; ip route add default via $router; echo dns $dns; }\n");
        box.write("www/index.html", "welcome\n");
        box.shell("""
                set -e
                chmod +x lease
                mount -t tmpfs none /run
                echo 1 >/proc/sys/net/ipv4/ip_forward
                ip netns add phone; ip link add trunk up type veth peer name eth0 netns phone
                ip -n phone link set eth0 up; ip -n phone link add link eth0 name ssid up type vlan id 101
                ip link add link trunk name taken type vlan id 100
                ip netns add far; ip link add wan up type veth peer name eth0 netns far
                ip address add 203.0.113.1/24 dev wan; ip route add default via 203.0.113.7
                ip -n far link set eth0 up; ip -n far address add 203.0.113.7/24 dev eth0; ip -n far route add default via 203.0.113.1""");
        TestProcess far = box.start("ip", "netns", "exec", "far", "busybox", "httpd", "-f", "-vv", "-h", "www");
        String fetch = "ip netns exec phone timeout 20 busybox wget -qO- 203.0.113.7";

        box.up(
                "proxy: {command: exec microsocks -i 127.0.0.1, healthcheck: {socks5: 1080}, gateway: {socks5: 1080, dns: 203.0.113.7, vlan: {parent: trunk}}}");

        assertThat(box.reeve("route ls").out())
                .containsPattern("shop/proxy-vlan +proxy +VLAN 101 \\(10.128.101.0/24\\) +routed");
        assertThat(box.shell("ip netns exec phone busybox udhcpc -nq -t 10 -i ssid -s ./lease")
                        .out())
                .contains("dns 10.128.101.1");
        assertThat(box.shell(fetch).out()).isEqualTo("welcome\n");
        box.reeve("stop proxy");
        box.shell("ip netns exec phone busybox ping -c1 -W20 10.128.101.1 && ! " + fetch);
        assertThat(far.err()).contains("203.0.113.1").doesNotContain("10.128.");
        box.reeve("down");
        assertThat(box.shell("ip link; ip rule; nft list ruleset").out())
                .contains("taken")
                .doesNotContain("rvg", "reeve");
    }
}
