package dev.reeve.core.lifecycle;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.core.lifecycle.RunEvent.Probed.Result;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests when a health check makes a run ready, and when it causes a restart. */
class HealthRestartsTest {
    private static final Duration TICK = Duration.ofMillis(100);

    private final World world = new World();

    private void upWeb(String keys) {
        world.up("services: {web: {command: a, " + keys + "}}");
        world.launch("web");
    }

    private void upChain(String keys) {
        world.up("""
                services:
                  db: {command: a, healthcheck: {tcp: 1, interval: 1s, retries: 100, restart: false}}
                  api: {command: a, depends_on: {db: {condition: service_started}}}
                  web: {command: a, depends_on: [api], %s}
                """.formatted(keys));
        List.of("db", "api", "web").forEach(world::launch);
    }

    /** Answers probes until the limit or until the condition is true. Returns the time that passed. */
    private Duration probe(Map<String, Result> answers, Duration limit, BooleanSupplier until) {
        MonotonicTime start = world.now;
        while (world.now.since(start).compareTo(limit) < 0 && !until.getAsBoolean()) {
            world.pass(TICK);
            List.copyOf(world.machine.probes)
                    .forEach(check ->
                            world.machine.answer(check, answers.get(check.id().name()), "refused"));
            world.deliverAll();
        }
        return world.now.since(start);
    }

    private Duration probeUntilStopped(Map<String, Result> answers, Duration limit) {
        return probe(answers, limit, () -> world.run("web").stopAsked);
    }

    private Duration probeUntilReady(Result answer) {
        return probe(Map.of("web", answer), Duration.ofHours(1), () -> world.state("web") == InstanceState.RUNNING);
    }

    @Test
    void aRunThatHasNeverBeenHealthyIsLeftRunning() {
        upWeb("healthcheck: {tcp: 1}");
        probeUntilStopped(Map.of("web", Result.FAILED), Duration.ofSeconds(89));
        assertThat(world.view("web").progress())
                .as("Docker would still wait")
                .isEqualTo(InstanceView.Progress.UNDER_WAY);

        probeUntilStopped(Map.of("web", Result.FAILED), Duration.ofMinutes(20));

        assertThat(world.view("web").progress()).isEqualTo(InstanceView.Progress.STUCK);
        assertThat(world.view("web").reason()).isEqualTo("was not ready within 1m30s, and is left running: refused");
        assertThat(world.supervisor.running(world.view("web").id()))
                .as("exec can reach it")
                .isPresent();
        assertThat(probeUntilReady(Result.PASSED)).isLessThanOrEqualTo(Duration.ofSeconds(1));
        assertThat(world.effects).noneMatch(Effect.Stop.class::isInstance);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            start_timeout: 1m, healthcheck: {tcp: 1}                 | 60
            healthcheck: {tcp: 1, restart: true}                     | 90
            start_timeout: 1m, healthcheck: {tcp: 1, restart: false} | 600
            """)
    void aRunThatHasNeverBeenHealthyIsStoppedIfConfigured(String keys, int seconds) {
        upWeb(keys);

        assertThat(probeUntilStopped(Map.of("web", Result.FAILED), Duration.ofMinutes(10)))
                .hasSeconds(seconds);
    }

    @Test
    void aServiceIsNotRestartedWhileAnIndirectDependencyFailsAndThenGetsAllItsRetries() {
        upChain("healthcheck: {tcp: 1, interval: 1s, retries: 3}");
        probeUntilStopped(Map.of("db", Result.PASSED, "web", Result.PASSED), Duration.ofSeconds(1));

        probeUntilStopped(Map.of("db", Result.FAILED, "web", Result.FAILED), Duration.ofMinutes(5));

        assertThat(world.view("web").reason())
                .isEqualTo("is unhealthy, and is left running while a dependency is not ready: refused");
        assertThat(probeUntilStopped(Map.of("db", Result.PASSED, "web", Result.FAILED), Duration.ofMinutes(5)))
                .isBetween(Duration.ofSeconds(3), Duration.ofSeconds(5));
    }

    @Test
    void aStartTimeoutBeginsAnewOnceTheDependenciesAreReady() {
        upChain("start_timeout: 10s, healthcheck: {tcp: 1}");

        assertThat(probeUntilStopped(Map.of("db", Result.FAILED, "web", Result.FAILED), Duration.ofSeconds(30)))
                .hasSeconds(30);
        assertThat(probeUntilStopped(Map.of("db", Result.PASSED, "web", Result.FAILED), Duration.ofMinutes(5)))
                .isBetween(Duration.ofSeconds(9), Duration.ofSeconds(11));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aStoppedDependencyExcusesFailedProbesOnlyIfItIsRequired(boolean required) {
        world.up("""
                services:
                  db: {command: a}
                  web: {command: a, healthcheck: {tcp: 1}, depends_on: {db: {required: %b}}}
                """.formatted(required));
        List.of("db", "web").forEach(world::launch);
        probeUntilReady(Result.PASSED);
        world.command(planner -> planner.stop(List.of("db"), true));

        probeUntilStopped(Map.of("web", Result.FAILED), Duration.ofMinutes(5));

        assertThat(world.run("web").stopAsked).isEqualTo(!required);
    }

    @Test
    void aFleetTellsANodeWhileADependencyIsNotReady() {
        upChain("healthcheck: {tcp: 1}");
        assertThat(excusedByFleet(Set.of())).containsExactly("web");

        probeUntilStopped(Map.of("db", Result.PASSED, "web", Result.FAILED), Duration.ofSeconds(2));
        assertThat(excusedByFleet(Set.of())).isEmpty();
        assertThat(excusedByFleet(Set.of("db"))).containsExactly("web");
        assertThat(excusedByFleet(Set.of("web"))).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"1s, 30", "10s, 30", "30s, 60"})
    void aNodeWaitsUntilItCouldHaveHeardOfAFailedDependency(String interval, int seconds) {
        upWeb("healthcheck: {tcp: 1, interval: " + interval + "}");
        ServiceSpec spec = world.supervisor.wanted(world.view("web").id()).orElseThrow();
        HealthState healthState = HealthState.begin(spec.healthCheck(), true, world.now);
        MonotonicTime firstFailure = healthState.nextProbe();
        MonotonicTime now = firstFailure;

        while (!healthState.restartAt(spec, Duration.ofSeconds(30)).hasCome(now)) {
            now = healthState.nextProbe();
            healthState = healthState.failed(spec.healthCheck(), "refused", now);
        }

        assertThat(now.since(firstFailure)).hasSeconds(seconds);
    }

    private List<String> excusedByFleet(Set<String> outOfContact) {
        Map<InstanceId, ProjectReconciler.Placed> placed = world.views().stream()
                .collect(toMap(
                        InstanceView::id,
                        view -> new ProjectReconciler.Placed(
                                DesiredState.RUN,
                                1,
                                true,
                                world.supervisor.report(view.id()).orElseThrow(),
                                outOfContact.contains(view.id().name()),
                                false,
                                false)));
        return new ProjectReconciler(World.PROJECT, List.copyOf(world.goals.values()), placed, Map.of())
                .orders().stream()
                        .filter(ProjectReconciler.Order::dependencyUnready)
                        .map(order -> order.id().name())
                        .toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            interval: 2s                    | PASSED                  | 0
            interval: 2s                    | PASSED_BEFORE_LISTENING | 2
            interval: 30s                   | PASSED_BEFORE_LISTENING | 30
            interval: 30s, start_period: 1m | PASSED_BEFORE_LISTENING | 5
            interval: 2s                    | PASSED_DURING_SETUP     | 30
            interval: 2s, start_period: 10m | PASSED_DURING_SETUP     | 303
            """)
    void anEarlyPassEventuallyCounts(String timing, Result answer, long seconds) {
        upWeb("healthcheck: {tcp: 1, " + timing + "}");

        assertThat(probeUntilReady(answer).toSeconds()).isEqualTo(seconds);
    }

    @Test
    void aTemporaryServerThatComesLateIsNeitherTakenForTheRealOneNorStopped() {
        upWeb("start_timeout: 1m, healthcheck: {tcp: 1}");
        probeUntilStopped(Map.of("web", Result.FAILED), Duration.ofSeconds(50));

        probeUntilStopped(Map.of("web", Result.PASSED_DURING_SETUP), Duration.ofSeconds(20));

        assertThat(world.state("web")).isEqualTo(InstanceState.STARTING);
        assertThat(probeUntilReady(Result.PASSED)).isLessThanOrEqualTo(Duration.ofSeconds(1));
    }
}
