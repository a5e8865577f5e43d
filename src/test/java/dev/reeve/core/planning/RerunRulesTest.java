package dev.reeve.core.planning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.World;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests when finished services run again. {@code rerun: up} and {@code restart: no} are a Compose file's defaults. */
class RerunRulesTest {
    private static final String STACK = """
            services:
              db: {command: %2$s, healthcheck: {tcp: 1}, restart: no, rerun: %1$s}
              migrate: {command: a, depends_on: [db], restart: no, rerun: %1$s}
              seed: {command: a, depends_on: {migrate: {condition: service_completed_successfully}}, restart: no, rerun: %1$s}
              app: {command: %3$s, depends_on: {seed: {condition: service_completed_successfully, restart: true}}, restart: no, rerun: %1$s}
            """;

    private final World world = new World();

    private List<String> up(String rerun, String db, String app) {
        world.up(STACK.formatted(rerun, db, app));
        return launches();
    }

    private List<String> launches() {
        world.heal();
        List<String> names = world.effects.stream()
                .flatMap(effect -> effect instanceof Effect.Launch launch
                        ? Stream.of(launch.id().name())
                        : Stream.empty())
                .toList();
        world.effects.clear();
        return names;
    }

    private void shutDownAndBoot() {
        world.halt();
        world.reboot();
    }

    @Test
    void eachUpRunsJobsAgainAndOnlyAReplacedDependentWaitsForThem() {
        up("up", "v1", "v1");

        assertThat(up("up", "v1", "v1")).containsExactly("migrate", "seed");
        assertThat(up("up", "v1", "v2")).containsExactly("migrate", "seed", "app");
    }

    @Test
    void inAnyFileJobsFollowAReplacedDependency() {
        up("boot", "v1", "v1");

        assertThat(up("boot", "v1", "v1")).isEmpty();
        assertThat(up("boot", "v2", "v1")).containsExactly("db", "migrate", "seed");
        world.command(planner -> planner.restart(List.of("db")));
        assertThat(launches()).containsExactly("db");
    }

    @Test
    void aJobThatWasNotAskedForFollowsItsDependencyOnlyIfAServiceNeedsIt() {
        String tools = STACK + "  reset: {command: a, depends_on: [db]}\n";
        world.up(tools.formatted("up", "v1", "v1"));
        launches();
        world.exit("reset", 0);
        List<ServiceSpec> db = FakeHost.withManifest(tools.formatted("up", "v2", "v1")).load().services().stream()
                .filter(spec -> spec.name().equals("db"))
                .toList();

        world.command(planner -> planner.up("/shop/reeve.yaml", db, _ -> true));

        assertThat(launches()).containsExactly("db", "migrate", "seed");
    }

    @Test
    void aJobThatRunsIsLeftToFinishUnlessItsDependencyIsReplaced() {
        String manifest =
                "services: {db: {command: %s}, job: {command: a, rerun: up, depends_on: [db]}, app: {command: a, depends_on: {job: {condition: service_completed_successfully}}}}";
        world.up(manifest.formatted("v1"));
        world.launch("db");
        world.launch("job");

        assertThat(world.up(manifest.formatted("v1")).goals()).isEmpty();
        assertThat(world.up(manifest.formatted("v2")).steps())
                .contains(new Plan.Step("job", Plan.Action.RESTART, "runs again after db"));
    }

    @Test
    void aJobIsNotRunWhileAMicrovmHasItsVolume() {
        String manifest = """
                services:
                  job: {image: a, volumes: ["d:/d"], rerun: up}
                  app: {image: %s, runtime: microvm, volumes: ["d:/d"], depends_on: {job: {condition: service_completed_successfully}}}
                volumes: {d: }
                """;
        world.up(manifest.formatted("v1"));
        launches();

        assertThat(world.up(manifest.formatted("v1")).steps())
                .contains(new Plan.Step("job", Plan.Action.KEEP, "not run again while app has its volume", true));
        world.up(manifest.formatted("v2"));
        assertThat(world.view("job").reason()).isEqualTo("waiting for its dependents to stop");
        assertThat(launches()).containsExactly("job", "app");
    }

    @Test
    void aBootSkipsFinishedJobsButKeepsTheDependencyOrder() {
        up("up", "v1", "v1");

        world.reboot();
        assertThat(world.view("app").reason()).isEqualTo("waiting for the dependencies of seed");
        assertThat(launches()).containsExactly("db", "app");
        shutDownAndBoot();
        assertThat(launches()).containsExactly("db", "app");
        assertThat(world.state("migrate")).isEqualTo(InstanceState.COMPLETED);
    }

    @Test
    void aFailedJobBlocksANewVersionButNotARestartAfterACrash() {
        String manifest = STACK.replace("restart: true}}, restart: no", "restart: true}}, restart: always");
        world.up(manifest.formatted("up", "v1", "v1"));
        launches();
        world.up(manifest.formatted("up", "v1", "v1"));
        world.exit("migrate", 1);
        launches();

        world.exit("app", 1);
        world.pass(Duration.ofSeconds(1));
        assertThat(launches()).containsExactly("app");

        world.up(manifest.formatted("up", "v1", "v2"));
        world.launch("app");
        world.exit("migrate", 1);
        assertThat(launches()).containsExactly("migrate");
    }

    @Test
    void afterARebootAFailedJobBlocksOnlyDependentsThatWereWaiting() {
        up("up", "v1", "v1");
        world.up(STACK.formatted("up", "v1", "v1"));
        world.exit("migrate", 1);
        launches();

        shutDownAndBoot();
        assertThat(launches()).containsExactlyInAnyOrder("db", "app");
        assertThat(world.state("migrate")).isEqualTo(InstanceState.FAILED);

        world.up(STACK.formatted("up", "v1", "v2"));
        world.launch("app");
        world.exit("migrate", 1);
        launches();
        shutDownAndBoot();
        assertThat(launches()).containsExactly("db");
    }
}
