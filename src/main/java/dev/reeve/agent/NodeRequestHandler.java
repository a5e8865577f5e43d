package dev.reeve.agent;

import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.DataItem;
import dev.reeve.api.Invocation;
import dev.reeve.api.StatusReport;
import dev.reeve.api.VolumeCopyOperations;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.api.wire.ServerCall;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Threads;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Answers what a server asks of this node, and only about what is the fleet's. */
record NodeRequestHandler(Parts parts, AgentApi anyone) implements ServerCall.Answerer {
    @Override
    public Object answer(Request.Envelope envelope, ServerCall caller) throws IOException, InterruptedException {
        return Threads.onPlatform("fleet call", () -> dispatch(envelope, caller));
    }

    private Object dispatch(Request.Envelope envelope, ServerCall caller) throws IOException, InterruptedException {
        AgentApi agent = anyone.as(new Actor("fleet:" + envelope.user(), null));
        return switch (envelope.ask()) {
            case Request.Statuses(String project) -> status(agent, project);
            case Request.Logs logs -> {
                if (owns(logs.project())) {
                    new StreamOperations(parts.loop(), parts.logs())
                            .anyLogs(logs.project(), logs.services(), logs.query(), caller.sink());
                }
                yield true;
            }
            case Request.Kill kill -> agent.kill(own(kill.project()), kill.services(), kill.signal());
            case Request.GrantExec(InstanceId id, Invocation invocation) -> {
                own(id.project());
                yield agent.sessions().grantExec(id, invocation.checked());
            }
            case Request.Attach(String grant) -> agent.sessions().attach(grant, caller.streams());
            case Request.Down(String project, boolean deleteData, Requester _)
            when deleteData -> deleteData(project, caller.sink());
            case Request.ListVolumes _ -> volumes();
            case Request.OfVolume ask -> ofVolume(ask, caller);
            default -> throw new RefusedException(ErrorCode.FORBIDDEN, "A node does not answer that.");
        };
    }

    private StatusReport status(AgentApi agent, @Nullable String project) throws InterruptedException {
        StatusReport all = agent.status(project);
        return new StatusReport(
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
    private List<String> deleteData(String project, StreamSink<DataItem> listener)
            throws IOException, InterruptedException {
        Optional<Future<DataDeleter.Result>> deletion = parts.loop().ask((core, _) -> {
            if (!core.assignments().ownsProject(project)) {
                return Optional.empty();
            }
            if (!core.supervisor().goals(project).isEmpty()
                    || core.assignments().all().stream()
                            .anyMatch(pending -> pending.id().project().equals(project)
                                    && pending.assignment().order().wantsRun())) {
                throw new RefusedException(ErrorCode.CONFLICT, "Some of it still runs on a node.");
            }
            WriteBatch intent = new WriteBatch();
            Future<DataDeleter.Result> result = parts.deletions().request(project, intent);
            core.store(Map.of(), intent);
            return Optional.of(result);
        });
        if (deletion.isPresent()) {
            DataDeleter.Result result = BackgroundTasks.resultOf(deletion.get());
            for (DataItem item : result.items()) {
                listener.accept(item);
            }
            if (result.failure() != null) {
                throw new RefusedException(ErrorCode.UNAVAILABLE, result.failure());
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

    private Object ofVolume(Request.OfVolume ask, CallPeer caller) throws IOException, InterruptedException {
        String name = Mount.Named.check(ask.volume());
        ContainerOperations containers = parts.containers();
        boolean exists = containers.volumeStore().exists(name);
        if (exists && volumes().stream().noneMatch(volume -> volume.name().equals(name))) {
            if (ask instanceof Request.RemoveVolume) {
                return true; // the fleet has none of that name here
            }
            throw new RefusedException(ErrorCode.CONFLICT, "The node has a volume " + name + " of its own.");
        }
        if (ask instanceof Request.CreateVolume || ask instanceof Request.Restore) {
            own(name, true);
        }
        VolumeCopyOperations copies = containers.copies();
        return switch (ask) {
            case Request.CreateVolume _ -> containers.createVolume(name);
            case Request.Snapshot snapshot -> copies.snapshot(name, snapshot.name(), snapshot.live());
            case Request.Backup backup ->
                copies.backUp(
                        name, backup.snapshot(), backup.live(), caller.streams().out());
            case Request.Restore restore ->
                restore.snapshot() == null
                        ? copies.restore(name, caller.streams().in())
                        : copies.restore(name, restore.snapshot());
            case Request.RemoveSnapshot snapshot -> {
                copies.removeSnapshot(name, snapshot.name());
                yield true;
            }
            case Request.RemoveVolume _ -> {
                if (exists) {
                    containers.removeVolume(name);
                }
                yield own(name, false);
            }
        };
    }

    private boolean own(String volume, boolean own) throws InterruptedException {
        return parts.loop().ask((core, _) -> {
            core.store(Assignments.owning(List.of(), List.of(volume), own), new WriteBatch());
            return true;
        });
    }

    private boolean owns(String project) throws InterruptedException {
        return parts.loop().ask((core, _) -> core.assignments().ownsProject(project));
    }

    private String own(String project) throws InterruptedException {
        if (!owns(project)) {
            throw new RefusedException(ErrorCode.CONFLICT, "Nothing of " + project + " runs on its node yet.");
        }
        return project;
    }
}
