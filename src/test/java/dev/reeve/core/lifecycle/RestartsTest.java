package dev.reeve.core.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestartsTest {
    private final World world = new World();

    private void up(String keys) {
        world.up("services: {web: {command: a, " + keys + "}}");
    }

    /** Crashes the service, waits for its backoff, and returns that in milliseconds. */
    private long crashAfter(Duration uptime) {
        world.launch("web");
        world.pass(uptime);
        world.exit("web", 1);
        Duration wait = world.view("web").retryAt().since(world.now);
        world.pass(wait.minusMillis(1));
        assertThat(world.state("web")).isEqualTo(InstanceState.BACKING_OFF);
        world.pass(Duration.ofMillis(1));
        return wait.toMillis();
    }

    private void answerProbe(boolean passed) {
        world.pass(world.supervisor.nextAlarm().since(world.now));
        world.machine.answer(world.machine.probes.getLast(), passed);
        world.deliverAll();
    }

    @Test
    void backoffDoublesFromTheFirstCrashToItsCapAndResetsAfterUptime() {
        up("");

        assertThat(Stream.generate(() -> crashAfter(Duration.ZERO)).limit(7))
                .containsExactly(1000L, 2000L, 4000L, 8000L, 16_000L, 30_000L, 30_000L);
        assertThat(crashAfter(Duration.ofSeconds(29))).isEqualTo(30_000);
        assertThat(crashAfter(Duration.ofSeconds(30))).isEqualTo(1000);
        assertThat(world.view("web").history().restarts()).isEqualTo(9);
    }

    @Test
    void noBackoffIsImmediateButNeverABusyLoop() {
        up("backoff: {initial: 0s}");
        assertThat(crashAfter(Duration.ZERO)).isEqualTo(250);

        world.launch("web");
        world.pass(Duration.ofSeconds(1));
        world.exit("web", 1);

        assertThat(world.state("web")).isEqualTo(InstanceState.STARTING);
    }

    @ParameterizedTest
    @CsvSource({
        "no,0,COMPLETED",
        "no,1,FAILED",
        "on-failure,0,COMPLETED",
        "on-failure,1,BACKING_OFF",
        "always,0,BACKING_OFF",
        "unless-stopped,0,BACKING_OFF"
    })
    void thePolicyDecidesWhatFollowsAnExit(String policy, int code, InstanceState state) {
        up("restart: " + policy);
        world.exit("web", code);

        assertThat(world.state("web")).isEqualTo(state);
        assertThat(world.view("web").history().exitCode()).isEqualTo(code);
    }

    @Test
    void aLimitedPolicyGivesUpUntilStartIsAsked() {
        up("restart: 'on-failure:1'");
        crashAfter(Duration.ZERO);
        world.exit("web", 3);
        assertThat(world.view("web").reason()).isEqualTo("exited with code 3; gave up after 1 restart");

        world.command(planner -> planner.start(List.of("web")));

        assertThat(crashAfter(Duration.ZERO)).isEqualTo(1000);
    }

    @Test
    void backoffAndItsStreakOutliveTheAgent() {
        up("");
        crashAfter(Duration.ZERO);
        world.exit("web", 1);
        MonotonicTime retryAt = world.view("web").retryAt();

        world.restartAgent();

        assertThat(world.view("web").retryAt()).isEqualTo(retryAt);
        world.pass(retryAt.since(world.now));
        assertThat(crashAfter(Duration.ZERO)).isEqualTo(4000);
    }

    @Test
    void aJobIsRetriedOnlyAfterARetryableLaunchFailure() {
        world.up(
                "services: {job: {command: a}, web: {command: a, depends_on: {job: {condition: service_completed_successfully}}}}");
        world.machine.end(world.run("job"), new RunOutcome.LaunchFailed("not mounted", true), true);
        world.deliverAll();
        assertThat(world.state("job")).isEqualTo(InstanceState.BACKING_OFF);

        world.pass(Duration.ofSeconds(1));
        world.exit("job", 3);

        assertThat(world.state("job")).isEqualTo(InstanceState.FAILED);
        assertThat(world.view("web").reason()).isEqualTo("waiting for job to complete");
    }

    @Test
    void probesRepeatQuicklyUntilTheFirstSuccessAndCountOnlyAgainstTheStartTimeout() {
        up("start_timeout: 1m, healthcheck: {tcp: 1}");
        world.launch("web");
        List<Long> pauses = new ArrayList<>();
        while (world.now.millis() < 58_000) {
            pauses.add(world.supervisor.nextAlarm().since(world.now).toMillis());
            answerProbe(false);
        }
        assertThat(pauses).startsWith(20L).endsWith(1000L).isSorted();
        assertThat(world.view("web").health()).isEqualTo(Health.STARTING);

        world.pass(Duration.ofSeconds(2));

        assertThat(world.view("web").reason()).isEqualTo("was not ready within 1m: refused");
        assertThat(world.run("web").stopAsked).isTrue();
    }

    @Test
    void onlyFailuresInARowMakeAServiceUnhealthyAndThenItIsStoppedAndStarted() {
        up("healthcheck: {tcp: 1, retries: 2}");
        world.launch("web");
        Stream.of(true, false, true, false).forEach(this::answerProbe);
        assertThat(world.view("web").health()).isEqualTo(Health.HEALTHY);

        answerProbe(false);
        world.exit("web", 0);

        assertThat(world.state("web")).isEqualTo(InstanceState.BACKING_OFF);
        assertThat(world.view("web").reason()).isEqualTo("is unhealthy: refused");
        assertThat(world.events)
                .anyMatch(event -> event instanceof LifecycleEvent.HealthChanged changed
                        && changed.instance().health() == Health.UNHEALTHY);
    }

    @Test
    void withoutRestartAnUnhealthyServiceIsLeftToRecover() {
        up("healthcheck: {tcp: 1, retries: 1, restart: false}");
        world.launch("web");
        Stream.of(true, false).forEach(this::answerProbe);
        assertThat(world.view("web").health()).isEqualTo(Health.UNHEALTHY);

        answerProbe(true);

        assertThat(world.view("web").health()).isEqualTo(Health.HEALTHY);
        assertThat(world.effects).noneMatch(Effect.Stop.class::isInstance);
    }

    @Test
    void aProbeThatCouldNotBeRunCountsNeitherWay() {
        up("healthcheck: {tcp: 1, retries: 2}");
        world.launch("web");
        Stream.of(true, false).forEach(this::answerProbe);

        skipProbesFor(Duration.ofMinutes(10));

        assertThat(world.view("web").health()).isEqualTo(Health.HEALTHY);
        assertThat(world.view("web").reason()).isEqualTo("its health check could not be run: no crun");
        assertThat(world.effects).noneMatch(Effect.Stop.class::isInstance);
        answerProbe(false);
        assertThat(world.run("web").stopAsked).as("the second failure in a row").isTrue();
    }

    @Test
    void aRunThatCannotBeProbedIsOverdueButIsLeftRunningUntilAProbePasses() {
        up("start_timeout: 1m, healthcheck: {tcp: 1}");
        world.launch("web");

        skipProbesFor(Duration.ofMinutes(2));

        assertThat(world.view("web").health()).isEqualTo(Health.STARTING);
        assertThat(world.view("web").progress()).isEqualTo(InstanceView.Progress.STUCK);
        assertThat(world.view("web").reason())
                .isEqualTo("was not ready within 1m: its health check could not be run: no crun");
        answerProbe(true);
        assertThat(world.view("web").health()).isEqualTo(Health.HEALTHY);
        assertThat(world.view("web").reason()).isEmpty();
        assertThat(world.effects).noneMatch(Effect.Stop.class::isInstance);
    }

    @Test
    void anOverdueRunIsUnhealthyAtTheFirstProbeThatReallyFails() {
        up("start_timeout: 1m, healthcheck: {tcp: 1}");
        world.launch("web");
        skipProbesFor(Duration.ofMinutes(2));

        answerProbe(false);

        assertThat(world.view("web").reason()).isEqualTo("was not ready within 1m: refused");
        assertThat(world.run("web").stopAsked).isTrue();
    }

    private void skipProbesFor(Duration time) {
        for (long second = 0; second < time.toSeconds(); second++) {
            world.pass(Duration.ofSeconds(1));
            List.copyOf(world.machine.probes).forEach(world.machine::skip);
            world.deliverAll();
        }
    }

    @Test
    void anOldRunsProbeResultIsIgnored() {
        up("healthcheck: {tcp: 1}");
        world.launch("web");
        world.pass(Duration.ofMillis(20));
        Effect.Check old = world.machine.probes.getLast();
        world.exit("web", 1);
        world.pass(Duration.ofSeconds(1));
        world.launch("web");
        world.pass(Duration.ofMillis(20));

        world.machine.answer(old, true);
        world.deliverAll();

        assertThat(world.state("web")).isEqualTo(InstanceState.STARTING);
    }

    @Test
    void timeWithoutAnAgentDoesNotCountAgainstAStartingService() {
        up("healthcheck: {tcp: 1}");
        world.launch("web");
        world.now = world.now.plus(Duration.ofHours(1));

        world.restartAgent();
        answerProbe(true);

        assertThat(world.state("web")).isEqualTo(InstanceState.RUNNING);
        assertThat(world.effects).noneMatch(Effect.Stop.class::isInstance);
    }

    @Test
    void anIdleCoreSetsNoAlarm() {
        up("");
        world.heal();

        assertThat(world.supervisor.nextAlarm()).isEqualTo(MonotonicTime.NEVER);
    }
}
