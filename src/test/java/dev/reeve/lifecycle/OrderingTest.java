package dev.reeve.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.spec.Values;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class OrderingTest {
    private static final String DIAMOND = """
            services:
              db: {command: a}
              left: {command: a, depends_on: [db]}
              right: {command: a, depends_on: {db: {restart: true}}}
              web: {command: a, depends_on: [left, right]}
            """;
    private static final String THROUGH_A_JOB = """
            services:
              db: {command: a}
              migrate: {command: a, depends_on: [db]}
              web: {command: a, depends_on: {migrate: {condition: service_completed_successfully}}}
            """;

    private final World world = new World();

    private List<String> stopping() {
        return world.machine.live().stream()
                .filter(run -> run.stopAsked)
                .map(run -> run.launch.id().name())
                .toList();
    }

    private static List<String> steps(Plan plan) {
        return plan.steps().stream()
                .map(step -> step.service() + " " + Values.name(step.action()) + ": " + step.reason())
                .toList();
    }

    @Test
    void aServiceWaitsForItsOwnDependenciesAndNoOthers() {
        world.up(
                "services: {slow: {command: a, healthcheck: {tcp: 1}}, quick: {command: a}, web: {command: a, depends_on: [quick]}}");
        world.launch("slow");
        world.launch("quick");

        assertThat(world.state("web")).isEqualTo(State.STARTING);
        assertThat(world.state("slow")).isEqualTo(State.STARTING);
    }

    @Test
    void aDiamondStopsDependentsFirstAndItsBranchesTogether() {
        world.up(DIAMOND);
        world.heal();

        world.command(Planner::down);
        assertThat(stopping()).containsExactly("web");
        world.exit("web", 0);
        assertThat(stopping()).containsExactly("left", "right");
        world.exit("left", 0);
        assertThat(stopping()).containsExactly("right");
        world.exit("right", 0);
        assertThat(stopping()).containsExactly("db");
    }

    @Test
    void theOrderOfStoppingGoesThroughACompletedJobEvenOnceThatIsRemoved() {
        world.up(THROUGH_A_JOB);
        world.heal();

        world.command(Planner::down);
        world.deliverAll();
        world.restartAgent();
        world.deliverAll();

        assertThat(stopping()).containsExactly("web");
    }

    @Test
    void stopRefusesWhileDependentsRunUnlessForced() {
        world.up(THROUGH_A_JOB);
        world.heal();

        assertThatThrownBy(() -> world.command(planner -> planner.stop(List.of("db"), false)))
                .hasMessageContaining("depend on it: web.");
        world.command(planner -> planner.stop(List.of("db"), true));

        assertThat(stopping()).containsExactly("db");
    }

    @Test
    void startBringsUpDependenciesAndNothingElse() {
        world.up(DIAMOND);
        world.command(planner -> planner.stop(List.of(), false));
        world.heal();

        world.command(planner -> planner.start(List.of("left")));
        world.heal();

        assertThat(world.views())
                .map(InstanceView::state)
                .containsExactly(State.RUNNING, State.RUNNING, State.STOPPED, State.STOPPED);
    }

    @Test
    void aCompletedJobRunsAgainOnlyWhenItIsNamed() {
        world.up(THROUGH_A_JOB);
        world.heal();
        world.effects.clear();

        world.up(THROUGH_A_JOB);
        world.command(planner -> planner.start(List.of("web")));
        assertThat(world.effects).isEmpty();

        world.command(planner -> planner.start(List.of("migrate")));
        assertThat(world.state("migrate")).isEqualTo(State.STARTING);
    }

    @Test
    void thePlanSaysWhatChangesAndWhy() {
        world.up(DIAMOND);
        world.heal();

        Plan plan = world.up("""
                services:
                  db: {command: b, environment: {A: 1}}
                  left: {command: a, depends_on: [db], scale: 2, restart: always}
                  right: {command: a, depends_on: {db: {restart: true}}}
                  api: {command: a}
                """);

        assertThat(steps(plan))
                .containsExactlyInAnyOrder(
                        "db restart: changed: command, environment.A",
                        "left update: changed without a restart: restart, scale (1 to 2)",
                        "right restart: follows db",
                        "api create: new",
                        "web remove: no longer in the manifest");
    }

    @Test
    void aRenamedServiceStartsOnlyOnceItsOldSelfIsGone() {
        world.up("services: {old: {command: a}}");
        world.heal();

        world.up("services: {new: {command: a}}");
        assertThat(world.view("new").reason()).isEqualTo("waiting for removed services to stop");

        world.exit("old", 0);
        assertThat(world.state("new")).isEqualTo(State.STARTING);
    }

    @Test
    void anOptionalDependencyIsWaitedForOnlyUntilItFails() {
        world.up(
                "services: {cache: {command: a, healthcheck: {tcp: 1}}, web: {command: a, depends_on: {cache: {required: false}}}}");
        world.launch("cache");
        assertThat(world.state("web")).isEqualTo(State.WAITING);

        world.exit("cache", 1);

        assertThat(world.state("web")).isEqualTo(State.STARTING);
    }

    @Test
    void aRebootStartsWhatIsToAutostartAndWhatThatNeeds() {
        world.up("""
                services:
                  a-needed: {command: a, autostart: false}
                  b-web: {command: a, depends_on: [a-needed]}
                  c-manual: {command: a, autostart: false}
                  d-stopped: {command: a, restart: always}
                """);
        world.command(planner -> planner.stop(List.of("d-stopped"), false));
        world.heal();

        world.reboot();
        world.heal();

        assertThat(world.views())
                .map(InstanceView::state)
                .containsExactly(State.RUNNING, State.RUNNING, State.STOPPED, State.STOPPED);
    }

    @Test
    void aWaitEndsWhenADependencyHasExitedForGood() {
        world.up("services: {db: {command: a, healthcheck: {tcp: 1}}, web: {command: a, depends_on: [db]}}");
        Wait wait = new Wait(world.views(), world.now);
        world.watcher = view -> wait.see(view, world.now);

        world.exit("db", 0);

        assertThat(wait.failures())
                .map(Wait.Failure::reason)
                .containsExactly("is waiting for db to be ready (it has exited)");
        assertThat(wait.endsAt()).isEqualTo(world.now);
    }

    @Test
    void aServerThatExitedCleanlyIsBroughtBackForItsDependents() {
        world.up("services: {db: {command: a, ports: [1]}, web: {command: a, depends_on: [db]}}");
        world.heal();
        world.exit("db", 0);

        world.command(planner -> planner.restart(List.of("web")));
        world.exit("web", 0);
        assertThat(world.state("web")).isEqualTo(State.WAITING);
        world.heal();

        assertThat(world.views()).map(InstanceView::state).containsOnly(State.RUNNING);
    }

    @Test
    void aBootThatFailsSaysSoOnceAndMayStillComplete() {
        world.up(THROUGH_A_JOB);
        List<Notice> notices = new ArrayList<>();
        Boot boot = new Boot(world.supervisor, World.PROJECT, 0, notices::add, world.now);
        world.watcher = view -> boot.see(view, world.now);

        world.machine.end(world.run("db"), new Ending.Refusal("not mounted", true), true);
        world.heal(10, Duration.ofSeconds(1));

        assertThat(boot.wake(world.now)).isTrue();
        assertThat(notices)
                .containsExactly(
                        new Notice.BootFailed("shop", "db could not start: not mounted"),
                        new Notice.LayerComplete("shop", 1, List.of("db")),
                        new Notice.LayerComplete("shop", 2, List.of("migrate")),
                        new Notice.LayerComplete("shop", 3, List.of("web")),
                        new Notice.BootComplete("shop"));
    }
}
