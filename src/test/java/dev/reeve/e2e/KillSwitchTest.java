package dev.reeve.e2e;

import static dev.reeve.e2e.RouterNetwork.INTERNET_IPV4;
import static dev.reeve.e2e.RouterNetwork.INTERNET_IPV6;
import static dev.reeve.e2e.RouterNetwork.NO_ANSWER;
import static dev.reeve.e2e.RouterNetwork.PROXIED;
import static dev.reeve.e2e.RouterNetwork.ROUTER;
import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Two devices send continuously while each component fails in turn. {@code -Dleaks.rounds=100} makes it a soak. */
@Timeout(value = 1, unit = TimeUnit.HOURS)
class KillSwitchTest extends EndToEnd {
    private static final int ROUNDS = Integer.getInteger("leaks.rounds", 8);

    private RouterNetwork home;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void nothingGoesDirectPastRedsocks() {
        home = new RouterNetwork(box);
        soak("microsocks -i 127.0.0.1 -p 1080", "helper: redsocks", NO_ANSWER);
    }

    @Test
    void nothingGoesDirectPastTheTunnel() {
        Path program =
                Path.of(System.getenv().getOrDefault("REEVE_TEST_PROGRAMS", "/nonexistent"), "hev-socks5-tunnel");
        assumeTrue(
                Files.exists(program),
                "no package registry offers hev-socks5-tunnel; put it in the directory REEVE_TEST_PROGRAMS");
        home = new RouterNetwork(box);
        box.write("danted.conf", """
                logoutput: /dev/null
                internal: 127.0.0.1 port = 1080
                external: %s
                socksmethod: none
                user.unprivileged: nobody
                client pass { from: 0/0 to: 0/0 }
                socks pass { from: 0/0 to: 0/0 }
                """.formatted(PROXIED));
        box.start(
                "busybox",
                "httpd",
                "-f",
                "-p",
                "127.0.0.1:8000",
                "-h",
                program.getParent().toString());
        String sha256 = box.shell("sha256sum <" + program).out().substring(0, 64);
        soak(
                "danted -f danted.conf -p danted.pid",
                "install: {url: 'http://127.0.0.1:8000/hev-socks5-tunnel', sha256: " + sha256 + "}",
                PROXIED);
    }

    private void soak(String proxy, String helper, String byDatagram) {
        String bare = home.hostState();
        IntConsumer apply =
                round -> box.up("""
                proxy:
                  command: exec %s
                  environment: {ROUND: %d}
                  stop_grace_period: 1s
                  backoff: {initial: 300ms, max: 300ms}
                  healthcheck: {socks5: 1080, interval: 500ms, timeout: 2s, retries: 1}
                  gateway: {socks5: 1080, dns: %s, %s}
                """.formatted(proxy, round, INTERNET_IPV4, helper), """
                routes:
                  tv: {devices: ["02:00:00:00:00:30", 192.168.1.%d], via: proxy}
                  laptop: {devices: [192.168.1.40], via: proxy}
                """.formatted(100 + round % 100));
        List<TestProcess> floods = List.of(home.startTraffic("tv", "flood"), home.startTraffic("laptop", "flood"));
        TestProcess unrouted = home.startTraffic("guest", "steady");
        apply.accept(0);
        assertThat(home.takeLeaks()).as("before there was a route").isPositive();
        assertThat(List.of(
                        home.request("tv", "udp", INTERNET_IPV4),
                        home.request("laptop", "dns", ROUTER),
                        home.request("tv", "tcp", INTERNET_IPV6)))
                .containsExactly(byDatagram, INTERNET_IPV4, NO_ANSWER);

        List<IntConsumer> faults = List.of(
                _ -> replace(() -> box.process("proxy"), "KILL"),
                _ -> replace(() -> box.process("proxy"), "STOP"),
                _ -> replace(() -> home.helper("gateway-1"), "KILL"),
                _ -> withoutAgent(() -> home.awaitProxied("tv")),
                _ -> box.shell("nft flush ruleset"),
                apply,
                _ -> withoutAgent(() -> box.shell("nft flush ruleset")),
                _ -> withoutAgent(() -> List.of(home.helper("gateway-1"), home.helper("gateway-1-dns"))
                        .forEach(TestBox::kill)));
        for (int round = 0; round < ROUNDS; round++) {
            faults.get(round % faults.size()).accept(round);
            home.awaitProxied(round / faults.size() % 2 == 0 ? "laptop" : "tv");
            assertThat(home.takeLeaks())
                    .as("packets that went direct in round " + round)
                    .isZero();
        }
        assertThat(floods).allMatch(TestProcess::isAlive);
        assertThat(unrouted.isAlive()).as(unrouted.err()).isTrue();

        TestBox.kill(box.agent());
        TestBox.kill(home.helper("fence-*"));
        box.shell("nft flush ruleset; " + RouterNetwork.DELETE_IP_RULES);
        eventually(
                () -> assertThat(home.takeLeaks()).as("with the block removed").isPositive());
        box.reeve("down");
        assertThat(home.hostState()).isEqualTo(bare);
    }

    private static void replace(Supplier<ProcessId> victim, String signal) {
        ProcessId before = victim.get();
        TestBox.signal(before, signal);
        eventually(() -> assertThat(before.isAlive()).isFalse());
    }

    private void withoutAgent(Runnable meanwhile) {
        TestBox.kill(box.agent());
        meanwhile.run();
        assertThat(home.request("laptop", "tcp", INTERNET_IPV6)).isEqualTo(NO_ANSWER);
        box.reeve("agent start");
    }
}
