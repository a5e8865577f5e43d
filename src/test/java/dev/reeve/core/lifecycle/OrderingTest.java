package dev.reeve.core.lifecycle;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.value.Values;
import dev.reeve.core.planning.Planner;
import dev.reeve.core.progress.BootProgress;
import dev.reeve.core.progress.ConvergenceWait;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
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

        assertThat(world.state("web")).isEqualTo(InstanceState.STARTING);
        assertThat(world.state("slow")).isEqualTo(InstanceState.STARTING);
    }

    @Test
    void aPlainDependencyOnAJobWaitsUntilItHasCompleted() {
        world.up(THROUGH_A_JOB + """
                  worker: {command: a, depends_on: [migrate]}
                  spare: {command: a, depends_on: {migrate: {required: false}}}
                  watcher: {command: a, depends_on: {migrate: {condition: service_started}}}
                """);
        world.launch("db");
        world.launch("migrate");
        assertThat(world.view("worker").reason()).isEqualTo("waiting for migrate to complete");
        assertThat(List.of(world.state("spare"), world.state("watcher")))
                .containsExactly(InstanceState.WAITING, InstanceState.STARTING);

        world.exit("migrate", 1);
        assertThat(List.of(world.state("worker"), world.state("spare")))
                .containsExactly(InstanceState.WAITING, InstanceState.STARTING);

        world.command(planner -> planner.start(List.of("worker")));
        world.exit("migrate", 0);
        assertThat(world.state("worker")).isEqualTo(InstanceState.STARTING);
    }

    @Test
    void aFleetHoldsAPlainDependentOfAJobUntilThatHasCompleted() {
        world.up(THROUGH_A_JOB + "  worker: {command: a, depends_on: [migrate]}");
        world.launch("db");
        world.launch("migrate");
        assertThat(fleetOrderFor("worker")).isEqualTo(DesiredState.HOLD);

        world.exit("migrate", 0);
        assertThat(fleetOrderFor("worker")).isEqualTo(DesiredState.RUN);
    }

    /** Returns a fleet's order for a service, if a node reports this machine's database and job. */
    private DesiredState fleetOrderFor(String service) {
        Map<InstanceId, ProjectReconciler.Placed> placed = Stream.of("db", "migrate")
                .map(name -> world.view(name).id())
                .collect(toMap(
                        id -> id,
                        id -> new ProjectReconciler.Placed(
                                DesiredState.RUN,
                                1,
                                true,
                                world.supervisor.report(id).orElseThrow(),
                                false,
                                false,
                                false)));
        return new ProjectReconciler(World.PROJECT, List.copyOf(world.goals.values()), placed, Map.of())
                .orders().stream()
                        .filter(order -> order.id().name().equals(service))
                        .findFirst()
                        .orElseThrow()
                        .order();
    }

    @Test
    void onlyServicesThatHaveNotStartedTakeTheLatestUpsEnvironment() {
        List<ServiceSpec> specs = FakeHost.withManifest(THROUGH_A_JOB + "  none: {command: a, scale: 0}")
                .load()
                .services();
        Consumer<String> upWithPath = path -> world.command(planner -> planner.up(
                "/shop/reeve.yaml",
                specs.stream()
                        .map(spec -> spec.withInherited(Map.of("PATH", path)))
                        .toList(),
                _ -> true));
        upWithPath.accept("/wrong");
        world.launch("db");
        world.exit("migrate", 127);

        upWithPath.accept("/right");
        world.heal();
        upWithPath.accept("/other");
        world.command(planner -> planner.restart(List.of()));
        world.heal();

        assertThat(world.goals.values())
                .map(goal -> goal.spec().name() + " "
                        + goal.spec().process().inherited().get("PATH"))
                .containsExactlyInAnyOrder("db /wrong", "migrate /right", "web /right", "none /other");
        assertThat(world.run("web").launch.spec().process().inherited()).containsEntry("PATH", "/right");
    }

    @Test
    void anUpOfAJobPassesItsEnvironmentToWaitingDependents() {
        world.up(THROUGH_A_JOB + "  proxy: {command: a, depends_on: [web]}");
        world.launch("db");
        world.exit("migrate", 127);
        List<ServiceSpec> named = Stream.of("db", "migrate")
                .map(name -> world.run(name).launch.spec().withInherited(Map.of("PATH", "/right")))
                .toList();

        world.command(planner -> planner.up("/shop/reeve.yaml", named, _ -> true));
        world.heal();

        assertThat(List.of("web", "proxy"))
                .allSatisfy(name -> assertThat(
                                world.run(name).launch.spec().process().inherited())
                        .containsEntry("PATH", "/right"));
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
                .containsExactly(
                        InstanceState.RUNNING, InstanceState.RUNNING, InstanceState.STOPPED, InstanceState.STOPPED);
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
        assertThat(world.state("migrate")).isEqualTo(InstanceState.STARTING);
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
    void aRenamedServiceStartsOnlyOnceTheOldOneIsRemoved() {
        world.up("services: {old: {command: a}}");
        world.heal();

        world.up("services: {new: {command: a}}");
        assertThat(world.view("new").reason()).isEqualTo("waiting for removed services to stop");

        world.exit("old", 0);
        assertThat(world.state("new")).isEqualTo(InstanceState.STARTING);
    }

    @Test
    void anOptionalDependencyIsWaitedForOnlyUntilItFails() {
        world.up(
                "services: {cache: {command: a, healthcheck: {tcp: 1}}, web: {command: a, depends_on: {cache: {required: false}}}}");
        world.launch("cache");
        assertThat(world.state("web")).isEqualTo(InstanceState.WAITING);

        world.exit("cache", 1);

        assertThat(world.state("web")).isEqualTo(InstanceState.STARTING);
    }

    @Test
    void aRebootStartsAutostartServicesAndTheirDependencies() {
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
                .containsExactly(
                        InstanceState.RUNNING, InstanceState.RUNNING, InstanceState.STOPPED, InstanceState.STOPPED);
    }

    @Test
    void aWaitEndsWhenADependencyHasExitedForGood() {
        world.up("services: {db: {command: a, healthcheck: {tcp: 1}}, web: {command: a, depends_on: [db]}}");
        ConvergenceWait wait = new ConvergenceWait(world.views(), world.now);
        world.watcher = view -> wait.observe(view, world.now);

        world.exit("db", 0);

        assertThat(wait.failures())
                .map(ConvergenceWait.Failure::reason)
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
        assertThat(world.state("web")).isEqualTo(InstanceState.WAITING);
        world.heal();

        assertThat(world.views()).map(InstanceView::state).containsOnly(InstanceState.RUNNING);
    }

    @Test
    void aBootThatFailsSaysSoOnceAndMayStillComplete() {
        world.up(THROUGH_A_JOB);
        List<LifecycleEvent> events = new ArrayList<>();
        BootProgress boot = new BootProgress(
                World.PROJECT,
                world.supervisor.goals(World.PROJECT),
                world.supervisor.views(World.PROJECT),
                0,
                events::add,
                world.now);
        world.watcher = view -> boot.observe(view, world.now);

        world.machine.end(world.run("db"), new RunOutcome.LaunchFailed("not mounted", true), true);
        world.heal(10, Duration.ofSeconds(1));

        assertThat(boot.wake(world.now)).isTrue();
        assertThat(events)
                .containsExactly(
                        new LifecycleEvent.BootFailed("shop", "db could not start: not mounted"),
                        new LifecycleEvent.LayerComplete("shop", 1, List.of("db")),
                        new LifecycleEvent.LayerComplete("shop", 2, List.of("migrate")),
                        new LifecycleEvent.LayerComplete("shop", 3, List.of("web")),
                        new LifecycleEvent.BootComplete("shop"));
    }
}
