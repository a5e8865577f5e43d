package dev.reeve.agent;

import dev.reeve.agent.store.Batch;
import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.DataItem;
import dev.reeve.api.Status;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.Requester;
import dev.reeve.linux.Tasks;
import dev.reeve.linux.Threads;
import dev.reeve.logs.Feed;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.runtime.Invocation;
import dev.reeve.volume.Copies;
import dev.reeve.volume.Volumes;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Callee;
import dev.reeve.wire.Party;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Answers what a server asks of this node, and only about what is the fleet's. */
record FleetCalls(Parts parts, AgentApi anyone) implements Callee.Answerer {
    @Override
    public Object answer(Ask.Envelope envelope, Callee caller) throws IOException, InterruptedException {
        return Threads.onPlatform("fleet call", () -> dispatch(envelope, caller));
    }

    private Object dispatch(Ask.Envelope envelope, Callee caller) throws IOException, InterruptedException {
        AgentApi agent = anyone.as(new Actor("fleet:" + envelope.user(), null));
        return switch (envelope.ask()) {
            case Ask.Statuses(String project) -> status(agent, project);
            case Ask.Logs logs -> {
                if (owns(logs.project())) {
                    new Streams(parts.loop(), parts.logs())
                            .anyLogs(logs.project(), logs.services(), logs.query(), caller.feed());
                }
                yield true;
            }
            case Ask.Kill kill -> agent.kill(own(kill.project()), kill.services(), kill.signal());
            case Ask.GrantExec(InstanceId id, Invocation invocation) -> {
                own(id.project());
                yield agent.sessions().grantExec(id, invocation.checked());
            }
            case Ask.Attach(String grant) -> agent.sessions().attach(grant, caller.streams());
            case Ask.Down(String project, boolean deleteData, Requester _)
            when deleteData -> deleteData(project, caller.feed());
            case Ask.ListVolumes _ -> volumes();
            case Ask.OfVolume ask -> ofVolume(ask, caller);
            default -> throw new RefusedException(RefusedException.Kind.FORBIDDEN, "A node does not answer that.");
        };
    }

    private Status status(AgentApi agent, @Nullable String project) throws InterruptedException {
        Status all = agent.status(project);
        return new Status(
                all.agent(),
                parts.loop()
                        .ask((core, _) -> all.services().stream()
                                .filter(service ->
                                        core.assignments().find(service.id()).isPresent()
                                                && core.assignments().ownsProject(service.project()))
                                .toList()),
                all.alerts());
    }

    /** Tells {@code listener} what went. Returns the names of the fleet's volumes that are left. */
    private List<String> deleteData(String project, Feed<DataItem> listener) throws IOException, InterruptedException {
        Optional<Future<Deletions.Result>> deletion = parts.loop().ask((core, _) -> {
            if (!core.assignments().ownsProject(project)) {
                return Optional.empty();
            }
            if (!core.supervisor().goals(project).isEmpty()
                    || core.assignments().all().stream()
                            .anyMatch(held -> held.id().project().equals(project)
                                    && held.assignment().order().wantsRun())) {
                throw new RefusedException(RefusedException.Kind.CONFLICT, "Some of it still runs on a node.");
            }
            Batch intent = new Batch();
            Future<Deletions.Result> result = parts.deletions().request(project, intent);
            core.store(Map.of(), intent);
            return Optional.of(result);
        });
        if (deletion.isPresent()) {
            Deletions.Result result = Tasks.resultOf(deletion.get());
            for (DataItem item : result.items()) {
                listener.accept(item);
            }
            if (result.failure() != null) {
                throw new RefusedException(RefusedException.Kind.UNAVAILABLE, result.failure());
            }
        }
        return volumes().stream().map(Volumes.Info::name).toList();
    }

    private List<Volumes.Info> volumes() throws IOException, InterruptedException {
        List<Volumes.Info> all = parts.containers().volumes();
        return parts.loop()
                .ask((core, _) -> all.stream()
                        .filter(volume -> core.assignments().ownsVolume(volume.name())
                                || (volume.anonymous()
                                        && volume.project() != null
                                        && core.assignments().ownsProject(volume.project())))
                        .toList());
    }

    private Object ofVolume(Ask.OfVolume ask, Party caller) throws IOException, InterruptedException {
        String name = Mount.Named.check(ask.volume());
        Containers containers = parts.containers();
        boolean exists = containers.volumeStore().exists(name);
        if (exists && volumes().stream().noneMatch(volume -> volume.name().equals(name))) {
            if (ask instanceof Ask.RemoveVolume) {
                return true; // the fleet has none of that name here
            }
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT, "The node has a volume " + name + " of its own.");
        }
        if (ask instanceof Ask.CreateVolume || ask instanceof Ask.Restore) {
            own(name, true);
        }
        Copies copies = containers.copies();
        return switch (ask) {
            case Ask.CreateVolume _ -> containers.createVolume(name);
            case Ask.Snapshot snapshot -> copies.snapshot(name, snapshot.name(), snapshot.live());
            case Ask.Backup backup ->
                copies.backUp(
                        name, backup.snapshot(), backup.live(), caller.streams().out());
            case Ask.Restore restore ->
                restore.snapshot() == null
                        ? copies.restore(name, caller.streams().in())
                        : copies.restore(name, restore.snapshot());
            case Ask.RemoveSnapshot snapshot -> {
                copies.removeSnapshot(name, snapshot.name());
                yield true;
            }
            case Ask.RemoveVolume _ -> {
                if (exists) {
                    containers.removeVolume(name);
                }
                yield own(name, false);
            }
        };
    }

    private boolean own(String volume, boolean own) throws InterruptedException {
        return parts.loop().ask((core, _) -> {
            core.store(Assignments.owning(List.of(), List.of(volume), own), new Batch());
            return true;
        });
    }

    private boolean owns(String project) throws InterruptedException {
        return parts.loop().ask((core, _) -> core.assignments().ownsProject(project));
    }

    private String own(String project) throws InterruptedException {
        if (!owns(project)) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT, "Nothing of " + project + " runs on its node yet.");
        }
        return project;
    }
}
