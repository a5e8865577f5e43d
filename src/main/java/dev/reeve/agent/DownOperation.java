package dev.reeve.agent;

import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.DataItem;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.RoutingSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;

/** One {@code down}. The removal of goals and routes, the owner and any intent to delete data are one transaction. */
record DownOperation(Parts parts, SessionOperations sessions, String project) {
    ChangeResult run(AgentApi.Progress progress) throws IOException, InterruptedException {
        return remove((_, _) -> {}, progress);
    }

    ChangeResult runWithData(Requester requester, AgentApi.Progress progress) throws IOException, InterruptedException {
        OwnershipCheck guard = OwnershipCheck.of(parts, project, requester.manifest());
        guard.seen().permitDeletion(requester);
        List<Future<DataDeleter.Result>> deletion = new ArrayList<>();
        ChangeResult outcome = remove(
                (core, intent) -> {
                    guard.confirm(core);
                    deletion.add(parts.deletions().request(project, intent));
                },
                progress);
        if (!outcome.ok()) {
            return outcome;
        }
        DataDeleter.Result result = BackgroundTasks.resultOf(deletion.getFirst());
        if (result.failure() != null) {
            throw DataItem.incomplete(project, result.items(), result.failure());
        }
        return outcome.withData(result.items());
    }

    private interface Addition {
        void to(AgentState core, WriteBatch intent) throws IOException;
    }

    private ChangeResult remove(Addition addition, AgentApi.Progress progress)
            throws IOException, InterruptedException {
        parts.ups().overtakeAll(project);
        sessions.endOneOffs(project);
        RoutingSpec routes = parts.routeOperations().router().declared(project);
        ChangeExecutor.Begun begun = new ChangeExecutor(parts).begin(project, RoutingSpec.NONE, (core, intent) -> {
            addition.to(core, intent);
            Optional<ProjectOutline> owner = OwnershipCheck.ownerOf(core, project);
            if (owner.isPresent()) {
                OwnershipCheck.record(core, project, owner.get(), intent);
            }
            return Map.of(project, new Planner(core.supervisor(), project).down());
        });
        parts.routeOperations().router().awaitDeclared();
        RouteOperations.tellChanges(routes, RoutingSpec.NONE, progress);
        ChangeResult outcome = begun.await(true, () -> progress).getFirst();
        parts.containers().tidy(Set.of()).forEach(eviction -> progress.note("", eviction));
        return outcome;
    }
}
