package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.PendingChange;
import dev.reeve.api.ProjectInfo;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.manifest.spec.RoutingSpec;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** Plans a change on the loop, stores it, and sees it through on the caller's thread. */
record ChangeExecutor(Parts parts) {
    interface Planning {
        /** By project. Whatever else is to be stored with the goals goes into {@code intent}. */
        Map<String, Plan> plan(AgentState core, WriteBatch intent) throws IOException;
    }

    /** A change that has been stored. Unless it is awaited, the loop goes on feeding its operations. */
    record Begun(
            ChangeExecutor executor, Instant time, Map<String, Plan> plans, Map<String, PendingChange> operations) {
        List<ChangeResult> await(boolean wait, Supplier<AgentApi.Progress> progress) throws InterruptedException {
            try {
                List<ChangeResult> outcomes = new ArrayList<>();
                for (Map.Entry<String, Plan> plan : plans.entrySet()) {
                    PendingChange operation = requireNonNull(operations.get(plan.getKey()));
                    outcomes.add(new ChangeWaiter(executor.parts, time)
                            .outcome(plan.getKey(), plan.getValue(), operation, wait, progress.get()));
                }
                if (wait) {
                    executor.parts.containers().fabric().readiness().awaitUpdates();
                }
                return outcomes;
            } finally {
                abandon();
            }
        }

        void abandon() {
            executor.parts.loop().tell((core, _) -> operations.values().forEach(core::unfollow));
        }
    }

    static Planner existing(Supervisor supervisor, String project) {
        if (supervisor.goals(project).isEmpty() && supervisor.unmanaged(project).isEmpty()) {
            throw ProjectInfo.notUp(project, supervisor.projects());
        }
        return new Planner(supervisor, project);
    }

    Begun begin(Planning planning) throws InterruptedException {
        Instant time = Instant.now();
        return parts.loop().ask((core, now) -> {
            WriteBatch intent = new WriteBatch();
            Map<String, Plan> plans = planning.plan(core, intent);
            return new Begun(this, time, plans, core.carryOut(plans, intent, now));
        });
    }

    /** Stores the goals and the project's routes in one transaction. */
    Begun begin(String project, RoutingSpec routing, Planning planning) throws IOException, InterruptedException {
        return parts.routeOperations()
                .router()
                .declare(
                        project,
                        routing,
                        declaration -> begin((core, intent) -> {
                            declaration.ifPresent(json -> intent.putRoutes(project, json));
                            return planning.plan(core, intent);
                        }));
    }

    ChangeResult change(
            String project, AgentApi.Mode mode, AgentApi.Progress progress, Function<Supervisor, Plan> planner)
            throws InterruptedException {
        if (mode == AgentApi.Mode.DRY_RUN) {
            return rehearsed(project, parts.loop().ask((core, _) -> planner.apply(core.supervisor())));
        }
        return begin((core, _) -> Map.of(project, planner.apply(core.supervisor())))
                .await(mode == AgentApi.Mode.WAIT, () -> progress)
                .getFirst();
    }

    static ChangeResult rehearsed(String project, Plan plan) {
        return new ChangeResult(project, true, plan.steps(), List.of(), List.of());
    }
}
