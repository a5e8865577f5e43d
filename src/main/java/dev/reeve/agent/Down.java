package dev.reeve.agent;

import dev.reeve.agent.store.Batch;
import dev.reeve.api.AgentApi;
import dev.reeve.api.DataItem;
import dev.reeve.api.Outcome;
import dev.reeve.lifecycle.Planner;
import dev.reeve.lifecycle.Requester;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.Routing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;

/** One {@code down}. The removal of goals and routes, the owner and any intent to delete data are one transaction. */
record Down(Parts parts, Sessions sessions, String project) {
    Outcome run(AgentApi.Progress progress) throws IOException, InterruptedException {
        return remove((_, _) -> {}, progress);
    }

    Outcome runWithData(Requester requester, AgentApi.Progress progress) throws IOException, InterruptedException {
        OwnerGuard guard = OwnerGuard.of(parts, project, requester.manifest());
        guard.seen().permitDeletion(requester);
        List<Future<Deletions.Result>> deletion = new ArrayList<>();
        Outcome outcome = remove(
                (core, intent) -> {
                    guard.confirm(core);
                    deletion.add(parts.deletions().request(project, intent));
                },
                progress);
        if (!outcome.ok()) {
            return outcome;
        }
        Deletions.Result result = Tasks.resultOf(deletion.getFirst());
        if (result.failure() != null) {
            throw DataItem.incomplete(project, result.items(), result.failure());
        }
        return outcome.withData(result.items());
    }

    private interface Addition {
        void to(Core core, Batch intent) throws IOException;
    }

    private Outcome remove(Addition addition, AgentApi.Progress progress) throws IOException, InterruptedException {
        parts.ups().overtakeAll(project);
        sessions.endOneOffs(project);
        Routing routes = parts.routings().router().declared(project);
        Changer.Begun begun = new Changer(parts).begin(project, Routing.NONE, (core, intent) -> {
            addition.to(core, intent);
            Optional<ProjectOutline> owner = OwnerGuard.ownerOf(core, project);
            if (owner.isPresent()) {
                OwnerGuard.record(core, project, owner.get(), intent);
            }
            return Map.of(project, new Planner(core.supervisor(), project).down());
        });
        parts.routings().router().awaitDeclared();
        Routings.tellChanges(routes, Routing.NONE, progress);
        Outcome outcome = begun.await(true, () -> progress).getFirst();
        parts.containers().tidy(Set.of()).forEach(eviction -> progress.note("", eviction));
        return outcome;
    }
}
