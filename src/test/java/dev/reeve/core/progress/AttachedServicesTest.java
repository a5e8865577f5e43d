package dev.reeve.core.progress;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.World;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class AttachedServicesTest {
    private static final List<ServiceSpec> SPECS =
            FakeHost.withManifest("""
                    services:
                      db: {command: a}
                      queue: {command: a}
                      migrate: {command: a, depends_on: [db]}
                      web: {command: a, depends_on: {migrate: {condition: service_completed_successfully}}}
                      worker: {command: a, depends_on: [db, queue]}
                    """).load().services();
    private static final DependencyGraph GRAPH = DependencyGraph.of(SPECS);

    private final World world = new World();

    private AttachedServices up(String... names) {
        Set<String> chosen = GRAPH.closure(List.of(names));
        List<ServiceSpec> specs =
                SPECS.stream().filter(spec -> chosen.contains(spec.name())).toList();
        return AttachedServices.of(
                List.of(names),
                live(),
                world.command(planner -> planner.up("/shop/reeve.yaml", specs, _ -> true))
                        .steps());
    }

    private List<String> toStop(AttachedServices attached) {
        return attached.toStop(GRAPH, live());
    }

    private Set<String> live() {
        return world.views().stream()
                .filter(view -> AttachedServices.needsDependencies(view.state()))
                .map(view -> view.id().name())
                .collect(toSet());
    }

    @Test
    void aRecreatedDependencyIsStoppedUnlessItRanBefore() {
        List<Plan.Step> plan = List.of(
                new Plan.Step("db", Plan.Action.RECREATE, "changed"),
                new Plan.Step("queue", Plan.Action.RECREATE, "changed"),
                new Plan.Step("worker", Plan.Action.RECREATE, "changed"));

        assertThat(AttachedServices.of(List.of("worker"), Set.of("db", "worker"), plan)
                        .names())
                .containsExactly("queue", "worker");
    }

    @Test
    void onlyTheDependenciesThatTheCommandStartedAreStopped() {
        up("db");
        world.heal();

        assertThat(toStop(up("worker"))).containsExactlyInAnyOrder("worker", "queue");
    }

    @Test
    void aDependencyOfAnotherWaitingServiceKeepsRunning() {
        AttachedServices attached = up("worker");
        assertThat(toStop(attached)).containsExactlyInAnyOrder("worker", "queue", "db");

        up("web");
        assertThat(world.state("web")).isEqualTo(InstanceState.WAITING);
        assertThat(toStop(attached)).containsExactlyInAnyOrder("worker", "queue");

        world.heal();
        assertThat(toStop(attached)).as("through a completed job").containsExactlyInAnyOrder("worker", "queue");

        world.command(planner -> planner.stop(List.of("web"), false));
        world.heal();
        assertThat(toStop(attached)).containsExactlyInAnyOrder("worker", "queue", "db");
    }

    @Test
    void aNamedServiceKeepsRunningWhileItHasDependents() {
        up("web", "worker");
        world.heal();

        assertThat(toStop(up("db"))).isEmpty();
        assertThat(toStop(up("worker"))).containsExactly("worker");
    }
}
