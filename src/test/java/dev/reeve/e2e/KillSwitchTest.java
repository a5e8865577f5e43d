package dev.reeve.e2e;

import static dev.reeve.e2e.Household.FAR;
import static dev.reeve.e2e.Household.FAR_SIX;
import static dev.reeve.e2e.Household.NOTHING;
import static dev.reeve.e2e.Household.PROXIED;
import static dev.reeve.e2e.Household.ROUTER;
import static dev.reeve.e2e.Sandbox.eventually;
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

    private Household home;

    @Override
    protected Who who() {
        return Who.ROOT;
    }

    @Test
    void nothingGoesDirectPastRedsocks() {
        home = new Household(box);
        soak("microsocks -i 127.0.0.1 -p 1080", "helper: redsocks", NOTHING);
    }

    @Test
    void nothingGoesDirectPastTheTunnel() {
        Path program =
                Path.of(System.getenv().getOrDefault("REEVE_TEST_PROGRAMS", "/nonexistent"), "hev-socks5-tunnel");
        assumeTrue(
                Files.exists(program),
                "no package registry offers hev-socks5-tunnel; put it in the directory REEVE_TEST_PROGRAMS");
        home = new Household(box);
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
        IntConsumer apply = round -> box.up("""
                proxy:
                  command: exec %s
                  environment: {ROUND: %d}
                  stop_grace_period: 1s
                  backoff: {initial: 300ms, max: 300ms}
                  healthcheck: {socks5: 1080, interval: 500ms, timeout: 2s, retries: 1}
                  gateway: {socks5: 1080, dns: %s, %s}
                """.formatted(proxy, round, FAR, helper), """
                routes:
                  tv: {devices: ["02:00:00:00:00:30", 192.168.1.%d], via: proxy}
                  laptop: {devices: [192.168.1.40], via: proxy}
                """.formatted(100 + round % 100));
        List<Job> floods = List.of(home.begin("tv", "flood"), home.begin("laptop", "flood"));
        Job unrouted = home.begin("guest", "steady");
        apply.accept(0);
        assertThat(home.takeLeaks()).as("before there was a route").isPositive();
        assertThat(List.of(
                        home.ask("tv", "udp", FAR), home.ask("laptop", "dns", ROUTER), home.ask("tv", "tcp", FAR_SIX)))
                .containsExactly(byDatagram, FAR, NOTHING);

        List<IntConsumer> faults = List.of(
                _ -> replace(() -> box.process("proxy"), "KILL"),
                _ -> replace(() -> box.process("proxy"), "STOP"),
                _ -> replace(() -> home.helper("gateway-1"), "KILL"),
                _ -> withoutAgent(() -> home.awaitProxied("tv")),
                _ -> box.shell("nft flush ruleset"),
                apply,
                _ -> withoutAgent(() -> box.shell("nft flush ruleset")),
                _ -> withoutAgent(() -> List.of(home.helper("gateway-1"), home.helper("gateway-1-dns"))
                        .forEach(Sandbox::kill)));
        for (int round = 0; round < ROUNDS; round++) {
            faults.get(round % faults.size()).accept(round);
            home.awaitProxied(round / faults.size() % 2 == 0 ? "laptop" : "tv");
            assertThat(home.takeLeaks())
                    .as("packets that went direct in round " + round)
                    .isZero();
        }
        assertThat(floods).allMatch(Job::isAlive);
        assertThat(unrouted.isAlive()).as(unrouted.err()).isTrue();

        Sandbox.kill(box.agent());
        Sandbox.kill(home.helper("fence-*"));
        box.shell("nft flush ruleset; " + Household.FORGET_RULES);
        eventually(
                () -> assertThat(home.takeLeaks()).as("with the block removed").isPositive());
        box.reeve("down");
        assertThat(home.hostState()).isEqualTo(bare);
    }

    private static void replace(Supplier<ProcessId> victim, String signal) {
        ProcessId before = victim.get();
        Sandbox.signal(before, signal);
        eventually(() -> assertThat(before.isAlive()).isFalse());
    }

    private void withoutAgent(Runnable meanwhile) {
        Sandbox.kill(box.agent());
        meanwhile.run();
        assertThat(home.ask("laptop", "tcp", FAR_SIX)).isEqualTo(NOTHING);
        box.reeve("agent start");
    }
}
