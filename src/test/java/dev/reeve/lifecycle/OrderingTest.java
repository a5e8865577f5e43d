package dev.reeve.lifecycle;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;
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

        assertThat(world.state("web")).isEqualTo(State.STARTING);
        assertThat(world.state("slow")).isEqualTo(State.STARTING);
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
                .containsExactly(State.WAITING, State.STARTING);

        world.exit("migrate", 1);
        assertThat(List.of(world.state("worker"), world.state("spare"))).containsExactly(State.WAITING, State.STARTING);

        world.command(planner -> planner.start(List.of("worker")));
        world.exit("migrate", 0);
        assertThat(world.state("worker")).isEqualTo(State.STARTING);
    }

    @Test
    void aFleetHoldsAPlainDependentOfAJobUntilThatHasCompleted() {
        world.up(THROUGH_A_JOB + "  worker: {command: a, depends_on: [migrate]}");
        world.launch("db");
        world.launch("migrate");
        assertThat(fleetOrderFor("worker")).isEqualTo(Order.HOLD);

        world.exit("migrate", 0);
        assertThat(fleetOrderFor("worker")).isEqualTo(Order.RUN);
    }

    /** With the database and the job on a node, as this machine has them. */
    private Order fleetOrderFor(String service) {
        Map<InstanceId, Conductor.Post> posts = Stream.of("db", "migrate")
                .map(name -> world.view(name).id())
                .collect(toMap(
                        id -> id,
                        id -> new Conductor.Post(
                                Order.RUN,
                                1,
                                true,
                                world.supervisor.sighting(id).orElseThrow(),
                                false,
                                false,
                                false)));
        return new Conductor(World.PROJECT, List.copyOf(world.goals.values()), posts, Map.of())
                .wishes().stream()
                        .filter(wish -> wish.id().name().equals(service))
                        .findFirst()
                        .orElseThrow()
                        .order();
    }

    @Test
    void whatHasYetToStartTakesTheLatestUpsEnvironmentAndWhatWorksKeepsItsOwn() {
        List<ServiceSpec> specs = FakeHost.withManifest(THROUGH_A_JOB + "  none: {command: a, scale: 0}")
                .load()
                .services();
        Consumer<String> upWithPath = path -> world.command(planner -> planner.up(
                "/shop/reeve.yaml",
                specs.stream()
                        .map(spec -> spec.inheriting(Map.of("PATH", path)))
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
    void anUpOfAJobAloneGivesItsEnvironmentToWhatWaitsForIt() {
        world.up(THROUGH_A_JOB + "  proxy: {command: a, depends_on: [web]}");
        world.launch("db");
        world.exit("migrate", 127);
        List<ServiceSpec> named = Stream.of("db", "migrate")
                .map(name -> world.run(name).launch.spec().inheriting(Map.of("PATH", "/right")))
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
