package dev.reeve.core.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.core.planning.OutdatedGoals;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests what happens to services whose goals were lost or are outdated. */
class UnmanagedServicesTest {
    private static final String SHOP =
            "services: {db: {command: a, healthcheck: {tcp: 1}}, web: {command: %s, depends_on: [db]}}";

    private final World world = new World();

    private List<Goal> up(String manifest) {
        world.up(manifest);
        world.heal(100, Duration.ofMillis(20));
        world.effects.clear();
        return List.copyOf(world.goals.values());
    }

    private void loseTheStore() {
        up(SHOP.formatted("a"));
        world.restore(List.of());
        world.heal();
    }

    @Test
    void theyAreLeftAloneAndShownEvenAfterTheyExitOrTheMachineReboots() {
        loseTheStore();
        assertThat(world.views())
                .allMatch(view -> view.state() == InstanceState.RUNNING)
                .hasSize(2);

        world.exit("web", 1);
        world.restartAgent();
        world.reboot();
        world.heal();

        assertThat(world.effects).isEmpty();
        assertThat(world.views())
                .hasSize(2)
                .allMatch(view ->
                        view.state() == InstanceState.STOPPED && view.reason().startsWith("unmanaged"));
    }

    @Test
    void upAdoptsWhatIsUnchangedProbesItAndReplacesTheRest() {
        loseTheStore();
        FakeMachine.FakeRun db = world.run("db");
        FakeMachine.FakeRun web = world.run("web");

        Plan plan = world.up(SHOP.formatted("b"));
        world.heal();

        assertThat(plan.steps()).map(Plan.Step::action).containsExactly(Plan.Action.UPDATE, Plan.Action.RESTART);
        assertThat(world.machine.live()).contains(db).doesNotContain(web).hasSize(2);
        assertThat(world.view("db").health()).isEqualTo(Health.HEALTHY);
        assertThat(world.supervisor.unmanaged()).isEmpty();
    }

    @Test
    void upOfAManifestWithoutThemNeitherRemovesThemNorWaitsForThem() {
        loseTheStore();

        up("services: {cache: {command: a}}");

        assertThat(world.machine.live()).hasSize(3);
    }

    @Test
    void stopAndHaltEndThemButRemoveNothing() {
        loseTheStore();

        world.command(planner -> planner.stop(List.of("web"), false));
        world.heal();
        assertThat(world.views())
                .map(InstanceView::state)
                .containsExactly(InstanceState.RUNNING, InstanceState.STOPPED);
        world.supervisor.halt(world.now);
        world.flush();
        world.heal();

        assertThat(world.machine.live()).isEmpty();
        assertThat(world.effects).allMatch(Effect.Stop.class::isInstance);
    }

    @Test
    void aRestartIsRefusedBecauseThereIsNoSpec() {
        loseTheStore();

        assertThatThrownBy(() -> world.command(planner -> planner.restart(List.of("web"))))
                .hasMessageContainingAll("unmanaged", "reeve up");
    }

    @Test
    void anOutdatedGoalDoesNotUndoAnUpdateAndItsDependentsStillRestart() {
        List<Goal> copy = up(SHOP.formatted("a"));
        up(SHOP.formatted("a").replace("tcp: 1", "tcp: 2"));
        assertThat(OutdatedGoals.areBehind(copy, world.machine.recover())).isTrue();

        world.restore(copy);
        world.exit("web", 1);
        world.heal(30, Duration.ofSeconds(1));

        assertThat(world.supervisor.unmanaged())
                .map(service -> service.id().name())
                .containsExactly("db");
        assertThat(world.effects).map(effect -> effect.id().name()).containsExactly("web");
        assertThat(world.state("web")).isEqualTo(InstanceState.RUNNING);
    }

    @Test
    void anOutdatedGoalStartsNothingThatWasStoppedOrRemovedSince() {
        List<Goal> copy = up(SHOP.formatted("a"));
        up("services: {db: {command: a, healthcheck: {tcp: 1}}}");
        world.command(planner -> planner.stop(List.of(), false));
        world.heal();
        world.effects.clear();

        world.restore(copy);
        world.heal();

        assertThat(world.effects).isEmpty();
        assertThat(world.views())
                .map(InstanceView::state)
                .containsExactly(InstanceState.STOPPED, InstanceState.STOPPED);
    }
}
