package dev.reeve.e2e;

import static dev.reeve.e2e.RouterNetwork.INTERNET_IPV4;
import static dev.reeve.e2e.RouterNetwork.INTERNET_IPV6;
import static dev.reeve.e2e.RouterNetwork.NO_ANSWER;
import static dev.reeve.e2e.RouterNetwork.PROXIED;
import static dev.reeve.e2e.RouterNetwork.ROUTER;
import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitTemplates;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Order(EndToEnd.SLOW)
class RoutesTest extends EndToEnd {
    private static final String PROXY = """
            proxy:
              command: [microsocks, -i, 127.0.0.1, -u, ada, -P, 'a"b\\c; $$d']
              gateway: {socks5: 'ada:a"b\\c; $$d@1080', dns: 203.0.113.7, helper: redsocks}
            """;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    /** Removes the routes, because the kill switch keeps a process running while any exist. */
    @AfterEach
    void removeRoutes() {
        if (Files.exists(box.home().resolve("state/routing/routes.json"))) {
            box.reeve("down");
        }
    }

    @Test
    void aRouteFollowsItsServiceAndItsUserAndLeavesNothingBehind() {
        RouterNetwork home = new RouterNetwork(box);
        String bare = home.hostState();
        box.up(PROXY, """
                routes:
                  tv: {devices: [02-00-00-00-00-30], via: proxy, when_off: direct}
                  laptop: {devices: [192.168.1.40], via: proxy, on_failure: direct}
                """);
        assertThat(Stream.of("tv", "laptop", "guest").map(home::visibleAddress))
                .containsExactly(PROXIED, PROXIED, "192.168.1.50");
        assertThat(Stream.of("dns", "dns-tcp").map(kind -> home.request("tv", kind, ROUTER)))
                .containsOnly(INTERNET_IPV4);
        box.shell("! ip netns exec tv busybox ping -c1 -W1 " + INTERNET_IPV4);
        assertThat(home.takeLeaks()).isZero();
        assertThat(List.of("sent_bytes", "received_bytes"))
                .allMatch(field -> home.route("tv").get(field).asLong() > 0);
        assertThat(box.reeve("metrics").out())
                .contains("reeve_route_state{project=\"shop\",route=\"tv\",state=\"routed\"} 1");

        List<ProcessId> helpers = List.of(home.helper("gateway-1"), home.helper("fence-*"));
        TestBox.kill(box.agent());
        box.reeve("agent start");
        assertThat(home.route("tv").get("sent_bytes").asLong()).isPositive();
        assertThat(List.of(home.helper("gateway-1"), home.helper("fence-*"))).isEqualTo(helpers);
        assertThat(box.events().stream().dropWhile(event -> !event.contains("adopting 1")))
                .isNotEmpty()
                .noneMatch(event -> event.contains("route"));

        box.shell("""
        nft 'table ip other {
          chain marks { type filter hook prerouting priority -150; meta l4proto udp meta mark set ct mark; }
          chain squid { type nat hook prerouting priority -100; ip saddr 192.168.1.30 tcp dport 7000 redirect; }
        }'""");
        box.start("busybox", "nc", "-ll", "-p", "7000", "-e", "echo", "intercepted");
        assertThat(home.request("tv", "dns", ROUTER))
                .as("with its mark overwritten")
                .isEqualTo(INTERNET_IPV4);
        assertThat(box.reeve("stop proxy").err())
                .contains("route tv: blocked (proxy is stopped)", "route laptop: direct");
        assertThat(List.of(
                        home.visibleAddress("tv"),
                        home.visibleAddress("laptop"),
                        home.request("laptop", "tcp", INTERNET_IPV6)))
                .containsExactly(NO_ANSWER, "192.168.1.40", "fd01::40");
        box.shell("for near in " + ROUTER
                + " 192.168.1.50 fd01::1; do ip netns exec tv busybox ping -c1 -W9 $near || exit; done");
        assertThat(home.hostState()).doesNotContainPattern("(?m)^rvg");
        box.shell("nft delete table ip other && \"$0\" start");
        assertThat(home.visibleAddress("laptop")).isEqualTo(PROXIED);

        assertThat(box.reeve("route pause tv").out()).isEqualTo("tv: direct (paused)\n");
        box.reeve("route pause shop/laptop");
        box.shell("\"$0\" agent stop && \"$0\" up");
        assertThat(List.of(home.visibleAddress("tv"), home.visibleAddress("laptop")))
                .containsExactly("192.168.1.30", NO_ANSWER);
        box.reeve("route resume tv");
        assertThat(home.visibleAddress("tv")).isEqualTo(PROXIED);
        assertThat(box.startReeve("route resume tb").exits(1).err()).contains("Did you mean 'tv'?");
        assertThat(box.startReeve("up -p other").exits(1).err()).contains("is in the route shop/tv already");

        assertThat(box.reeve("down").err()).contains("route tv: removed, so its devices use the uplink");
        assertThat(home.hostState()).isEqualTo(bare);
        assertThat(box.home().resolve("state/routing/routes.json")).doesNotExist();
    }

    @Test
    void routesAreStoredWithTheGoalsSoACrashCannotSeparateThem() {
        RouterNetwork home = new RouterNetwork(box);
        String bare = home.hostState();
        String book = "$REEVE_HOME/state/routing/routes.json";
        box.up(PROXY, "routes: {tv: {devices: [192.168.1.30], via: proxy}}");
        box.shell("cp " + book + " earlier.json");
        box.up(PROXY, "routes: {tv: {devices: [192.168.1.30, 192.168.1.40], via: proxy}}");

        // Simulate a crash just after the store's commit.
        box.shell("\"$0\" agent stop && cp earlier.json " + book + " && \"$0\" agent start && \"$0\" route ls");
        assertThat(home.visibleAddress("laptop")).isEqualTo(PROXIED);

        box.shell("\"$0\" agent stop && rm " + book + " && \"$0\" agent start");
        assertThat(home.route("tv").get("devices")).hasSize(2);

        box.manifest(PROXY + "more: {command: sleep 600}", "routes: {tv: {devices: [192.168.1.40], via: proxy}}");
        assertThat(box.startReeve("up -p other").exits(1).err()).contains("is in the route shop/tv already");
        assertThat(box.reeve("ls").out()).doesNotContain("other");

        box.up(
                PROXY
                        + "slow: {command: 'trap \"\" TERM; until test -e done; do sleep 0.1; done', stop_grace_period: 5m}",
                "routes: {tv: {devices: [192.168.1.30], via: proxy}}");
        TestProcess down = box.startReeve("down");
        eventually(() -> assertThat(box.state("slow")).isEqualTo("stopping"));
        TestBox.kill(box.agent());
        down.awaitExit();
        box.shell("touch done && \"$0\" agent start");
        eventually(() -> assertThat(home.hostState()).isEqualTo(bare));
    }

    @Test
    void eachLayerBlocksByItselfAndAnUnknownDeviceGetsNoIpv6() throws IOException {
        RouterNetwork home = new RouterNetwork(box);
        box.shell("ip route add default via 192.168.1.99 metric 500"); // so that it looks like an uplink
        box.up(PROXY, "routes: {all: {devices: ['02:00:00:00:00:30', 192.168.1.32/28], via: proxy}}");
        Runnable expectBlocked = () -> {
            box.shell(
                    "for device in tv laptop; do for far in %s %s; do ip netns exec $device busybox ping -c1 -W1 $far & done; done; wait"
                            .formatted(INTERNET_IPV4, INTERNET_IPV6));
            assertThat(home.takeLeaks()).isZero();
        };
        assertThat(home.request("laptop", "tcp", INTERNET_IPV6))
                .as("before it has used its IPv4 address")
                .isEqualTo(NO_ANSWER);
        box.shell("ip route delete default metric 500 && \"$0\" down && \"$0\" up");
        assertThat(List.of(
                        home.visibleAddress("guest"),
                        home.request("guest", "tcp", INTERNET_IPV6),
                        home.visibleAddress("laptop")))
                .containsExactly("192.168.1.50", "fd01::50", PROXIED);
        expectBlocked.run();
        box.reeve("route ls");

        TestBox.kill(box.agent());
        box.shell("nft flush ruleset; ip -n tv address add fd01::31/64 dev eth0 nodad");
        assertThat(home.request("tv", "dns", ROUTER)).isEqualTo(NO_ANSWER);
        expectBlocked.run();

        box.shell("ip -n tv address delete fd01::31/64 dev eth0");
        TestBox.kill(home.helper("fence-*"));
        eventually(() -> assertThat(box.shell("nft list ruleset").out()).isEmpty());
        expectBlocked.run();

        box.shell("\"$0\" agent start && \"$0\" agent stop --stop-services");
        clearKernelRules(home);
        assertThat(home.visibleAddress("tv")).as("as after a reboot").isEqualTo("192.168.1.30");
        runEarlyBootUnit();
        home.takeLeaks();
        assertThat(home.request("laptop", "dns", ROUTER)).isEqualTo(NO_ANSWER);
        expectBlocked.run();
        box.reeve("agent start");
        home.awaitProxied("tv");
    }

    private void clearKernelRules(RouterNetwork home) {
        TestBox.kill(home.helper("fence-*"));
        box.shell("nft flush ruleset; " + RouterNetwork.DELETE_IP_RULES);
        eventually(() -> assertThat(box.shell("nft list ruleset").out()).isEmpty());
    }

    private void runEarlyBootUnit() throws IOException {
        UnitTemplates units =
                new UnitTemplates(ReeveHome.of(box.environment, box.directory, 0), box.launcher, Map.of(), true);
        units.agent().files().forEach((name, text) -> box.write("units/" + name, text));
        box.shell(
                "sed -n 's/^ExecStart=-\\(.*\\)/\\1 || true/p; s/^ExecStart=//p' units/reeve-kill-switch*.service | sh -e");
    }

    @Test
    void withoutAnAgentNeitherAFlushNorANewAddressLetsADeviceOut() throws IOException {
        RouterNetwork home = new RouterNetwork(box);
        String bare = home.hostState();
        box.up(PROXY, """
                routes:
                  tv: {devices: ['02:00:00:00:00:30'], via: proxy}
                  laptop: {devices: ['02:00:00:00:00:40'], via: proxy, when_off: direct}
                """);
        home.awaitProxied("tv");

        box.stopAgent();
        expectBlockedAtNewAddress(home, 31);

        box.reeve("agent start");
        TestBox.kill(box.agent());
        expectBlockedAtNewAddress(home, 32);

        box.shell("\"$0\" agent start && \"$0\" route pause laptop");
        ProcessId fence = home.helper("fence-*");
        box.reeve("agent stop --stop-services");
        expectBlockedAtNewAddress(home, 33);
        assertThat(home.visibleAddress("laptop")).isEqualTo("192.168.1.40");
        assertThat(fence.isAlive()).isTrue();

        clearKernelRules(home);
        runEarlyBootUnit();
        runEarlyBootUnit();
        expectBlockedAtNewAddress(home, 34);
        assertThat(home.visibleAddress("laptop")).isEqualTo(NO_ANSWER);

        box.reeve("agent start");
        home.awaitProxied("tv");
        assertThat(home.visibleAddress("laptop"))
                .as("once the agent has taken over")
                .isEqualTo("192.168.1.40");

        box.reeve("agent stop --stop-services");
        runEarlyBootUnit();
        box.reeve("down");
        assertThat(home.hostState()).isEqualTo(bare);
        assertThat(box.shell("find $REEVE_HOME/state/routing ! -type d").out()).isEmpty();
    }

    private void expectBlockedAtNewAddress(RouterNetwork home, int host) {
        home.takeLeaks();
        box.shell("""
                nft flush ruleset
                ip -n tv -batch - <<END
                address flush dev eth0 scope global
                address add 192.168.1.%1$d/24 dev eth0
                address add fd01::%1$d/64 dev eth0 nodad
                route replace default via 192.168.1.1
                route replace default via fd01::1
                END
                for near in 192.168.1.1 fd01::1; do ip netns exec tv busybox ping -c1 -W9 $near || exit; done
                for far in %2$s %3$s; do ip netns exec tv busybox ping -c1 -W1 $far & done; wait
                """.formatted(host, INTERNET_IPV4, INTERNET_IPV6));
        assertThat(home.request("tv", "dns", ROUTER)).isEqualTo(NO_ANSWER);
        assertThat(home.takeLeaks()).isZero();
        assertThat(List.of(home.visibleAddress("guest"), home.request("guest", "tcp", INTERNET_IPV6)))
                .containsExactly("192.168.1.50", "fd01::50");
    }

    @Test
    void aGatewayThatCannotStartIsRolledBackAndItsDevicesStayBlocked() {
        RouterNetwork home = new RouterNetwork(box);
        box.write("redsocks", "#!/bin/sh\necho out of order >&2\n");
        box.shell("chmod 755 redsocks");
        box.writeSettings("tools: {redsocks: " + box.directory.resolve("redsocks") + "}");
        box.manifest(PROXY, "routes: {tv: {devices: [192.168.1.30], via: proxy}}");

        assertThat(box.startReeve("up").exits(1).err())
                .contains("proxy cannot carry its routes", "redsocks did not start: out of order");

        eventually(() -> assertThat(box.shell("ip -brief link; ss -Hlu").out()).doesNotContain("rvg", "198.19."));
        assertThat(home.visibleAddress("tv")).isEqualTo(NO_ANSWER);
        assertThat(box.reeve("status").err()).contains("the gateway of proxy failed");
        box.shell("ln -sf $(command -v redsocks) redsocks");
        home.awaitProxied("tv");

        String orphan = home.route("tv").at("/gateway/link").asString() + "9";
        box.shell("\"$0\" agent stop && ip tuntap add dev " + orphan + " mode tun && \"$0\" agent start");
        eventually(() -> assertThat(home.hostState()).doesNotContain(orphan));
    }

    /** This test waits up to 85 seconds for the start of a minute. */
    @Test
    void aScheduleClosesOnTimeWithNoAgentAndIsRightAfterwards() {
        RouterNetwork home = new RouterNetwork(box);
        box.reeve("agent start");
        ZonedDateTime change =
                ZonedDateTime.now(ZoneId.of("Asia/Kathmandu")).plusSeconds(85).truncatedTo(ChronoUnit.MINUTES);
        String now = "'%d %d * * *'".formatted(change.getMinute(), change.getHour());
        String later = "'0 %d * * *'".formatted(change.plusHours(6).getHour());
        box.up(PROXY, """
                routes:
                  tv: {devices: [192.168.1.30], via: proxy, when_off: direct, schedule: {from: %1$s, until: %2$s, timezone: Asia/Kathmandu}}
                  laptop: {devices: [192.168.1.40], via: proxy, schedule: {from: %2$s, until: %1$s, timezone: Asia/Kathmandu}}
                """.formatted(now, later));
        assertThat(Instant.parse(home.route("tv").get("next_change").asString()))
                .isEqualTo(change.toInstant());
        TestBox.kill(box.agent());
        assertThat(List.of(home.visibleAddress("tv"), home.visibleAddress("laptop")))
                .containsExactly("192.168.1.30", PROXIED);

        Awaitility.await()
                .atMost(Duration.ofMinutes(2))
                .until(() -> Instant.now().isAfter(change.toInstant().plusSeconds(1)));

        assertThat(List.of(home.visibleAddress("tv"), home.visibleAddress("laptop")))
                .containsOnly(NO_ANSWER);
        box.reeve("agent start");
        home.awaitProxied("tv");
        assertThat(Instant.parse(home.route("tv").get("last_activation").asString()))
                .isEqualTo(change.toInstant());
        assertThat(box.reeve("route ls").out()).containsPattern("shop/laptop .* blocked +on at .* off by its schedule");
    }

    @Test
    @Tag("lab")
    void aContainerAndAMicrovmAreGatewaysToo() {
        RouterNetwork home = new RouterNetwork(box);
        box.writeSettings(TestKernel.settings("vmm: emulation"));
        box.shell("skopeo copy -q oci:$IMAGES/layout:socks oci:own:socks && \"$0\" image load own");
        String keys =
                "image: 'own:socks', stop_signal: SIGKILL, start_timeout: 4m, healthcheck: {socks5: 1080}, gateway: {socks5: 1080, dns: "
                        + INTERNET_IPV4 + "}";
        box.up(
                "container: {" + keys + "}\nmicrovm: {runtime: microvm, mem_limit: 128m, " + keys + "}",
                "routes: {tv: {devices: [192.168.1.30], via: container}, laptop: {devices: [192.168.1.40], via: microvm}}");

        for (String device : List.of("tv", "laptop")) {
            home.awaitProxied(device);
            eventually(() -> assertThat(home.request(device, "dns", ROUTER)).isEqualTo(INTERNET_IPV4));
        }
        box.reeve("stop container");
        assertThat(home.visibleAddress("tv")).isEqualTo(NO_ANSWER);
        home.awaitProxied("laptop");
        assertThat(home.takeLeaks()).isZero();
        box.reeve("down");
    }
}
