package dev.reeve.agent.handler;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.loop.AgentState;
import dev.reeve.agent.loop.EventLoop;
import dev.reeve.agent.loop.PendingAllocation;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.DataItem;
import dev.reeve.api.Progress;
import dev.reeve.api.change.DataDeletion;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.ownership.Ownership;
import dev.reeve.driver.process.DataDirectories;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.logs.LogDirectories;
import dev.reeve.host.volume.VolumeCreators;
import dev.reeve.manifest.ProjectName;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/**
 * Deletes projects' data. The intent is stored with the {@code down} that asks for it, so the deletion finishes even if
 * the caller disconnects or the agent crashes. The project cannot be brought up until then.
 */
public final class DataDeleter {
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private enum Stage {
        /** The transaction that was to store the intent failed. */
        NOT_STORED,
        STOPPING,
        STILL_RUNNING,
        READY
    }

    private record Poll(Stage stage, Future<Boolean> nextSave) {}

    private final EventLoop loop;
    private final ReeveHome home;
    private final VolumeOperations volumes;

    /** Only the loop's thread touches it, so it always agrees with the stored intents. */
    private final Map<String, Future<DataDeletion>> inProgress = new HashMap<>();

    public DataDeleter(EventLoop loop, ReeveHome home, VolumeOperations volumes) {
        this.loop = loop;
        this.home = home;
        this.volumes = volumes;
    }

    public VolumeCreators volumeCreators() {
        return new VolumeCreators(volumes.store(), home);
    }

    public ProjectData dataOf(String project) {
        LogDirectories logs = new LogDirectories(home.log());
        DataDirectories directories = new DataDirectories(home, project);
        return new ProjectData(project, logs, directories, volumes, volumeCreators(), loop.ref(AgentState::owners));
    }

    /** Resumes the deletions that the last agent left unfinished. Call it before the agent accepts requests. */
    public void resume() {
        loop.submit((state, _) -> {
            try {
                for (String project : state.owners().deletions()) {
                    Future<DataDeletion> _ = start(project); // its events report the outcome
                }
            } catch (IOException unreadable) {
                throw new UncheckedIOException(unreadable);
            }
        });
    }

    /** Call on the loop. The caller stores {@code intent} before its turn ends. A second request joins the first. */
    Future<DataDeletion> request(String project, WriteBatch intent) {
        intent.deleteData(ProjectName.check(project), true);
        return start(project);
    }

    /** Deletes this node's part of a fleet project's data, and passes each deleted or kept item to {@code items}. */
    void deleteForFleet(String project, StreamSink<DataItem> items) throws IOException, InterruptedException {
        Future<DataDeletion> started = loop.call((state, _) -> {
            if (!state.assignments().ownsProject(project)) {
                return CompletableFuture.completedFuture(new DataDeletion(project, List.of(), null));
            }
            boolean wanted = state.assignments().of(project).anyMatch(PendingAllocation::wantsRun);
            if (wanted || !state.supervisor().goals(project).isEmpty()) {
                throw new RefusedException(ErrorCode.CONFLICT, "Some of it still runs on a node.");
            }
            WriteBatch intent = new WriteBatch();
            Future<DataDeletion> deletion = request(project, intent);
            state.save(intent);
            return deletion;
        });
        DataDeletion result = BackgroundTasks.resultOf(started);
        for (DataItem item : result.items()) {
            items.accept(item);
        }
        if (result.failure() != null) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, result.failure());
        }
    }

    /** Call on the loop. */
    public void refuseIfInProgress(String project) {
        if (inProgress.containsKey(project)) {
            throw Ownership.beingDeleted(project);
        }
    }

    /** Returns once no deletion of the project's data is in progress. */
    void await(String project, Progress progress) throws IOException, InterruptedException {
        Optional<Future<DataDeletion>> deletion = loop.call((_, _) -> Optional.ofNullable(inProgress.get(project)));
        if (deletion.isPresent()) {
            progress.note("", DataDeletion.waitingFor(project));
            DataDeletion _ = BackgroundTasks.resultOf(deletion.get());
        }
    }

    private Future<DataDeletion> start(String project) {
        return inProgress.computeIfAbsent(project, _ -> {
            CompletableFuture<DataDeletion> result = new CompletableFuture<>();
            Threads.platform("delete " + project).start(() -> {
                try {
                    result.complete(run(project));
                } catch (InterruptedException shutdown) {
                    result.completeExceptionally(shutdown);
                }
            });
            return result;
        });
    }

    private DataDeletion run(String project) throws InterruptedException {
        List<DataItem> items = new ArrayList<>();
        String failure = null;
        try {
            Stage stage = awaitStop(project);
            if (stage == Stage.NOT_STORED) {
                return new DataDeletion(project, List.of(), "The request was not stored.");
            }
            if (stage == Stage.STILL_RUNNING) {
                throw new IOException("some of it still runs");
            }
            dataOf(project).delete(items::add);
        } catch (IOException cause) {
            failure = "Cannot delete the data: " + Errno.explain(cause) + ".";
        } catch (RefusedException refused) {
            failure = refused.getMessage();
        }
        DataDeletion result = new DataDeletion(project, List.copyOf(items), failure);
        boolean dataRemains = failure != null || items.stream().anyMatch(DataItem::wasKept);
        while (true) {
            try {
                return loop.call((state, _) -> finish(state, project, result, dataRemains));
            } catch (RefusedException storeIsFull) {
                Thread.sleep(PAUSE);
            }
        }
    }

    private Stage awaitStop(String project) throws InterruptedException {
        while (true) {
            Poll poll = loop.call((state, _) ->
                    new Poll(stageOf(state, project), state.writer().nextSave()));
            if (poll.stage() != Stage.STOPPING) {
                return poll.stage();
            }
            BackgroundTasks.awaitDone(poll.nextSave(), PAUSE);
        }
    }

    private Stage stageOf(AgentState state, String project) throws IOException {
        if (!state.owners().deletions().contains(project)) {
            inProgress.remove(project);
            return Stage.NOT_STORED;
        }
        Set<String> unmanaged = state.supervisor().unmanaged(project).stream()
                .map(service -> service.id().name())
                .collect(toSet());
        if (!state.supervisor().goals(project).isEmpty()
                || state.supervisor().views(project).stream()
                        .anyMatch(view -> !unmanaged.contains(view.id().name()))) {
            return Stage.STOPPING;
        }
        return unmanaged.isEmpty() ? Stage.READY : Stage.STILL_RUNNING;
    }

    /** Clears the intent, even after a failure, which the user must fix. The owner is kept while data remains. */
    private DataDeletion finish(AgentState state, String project, DataDeletion result, boolean dataRemains) {
        WriteBatch intent = new WriteBatch();
        intent.deleteData(project, false);
        if (!dataRemains) {
            intent.putOwner(project, null);
        }
        result.events(Instant.now()).forEach(intent::add);
        boolean assigned = state.assignments().of(project).findAny().isPresent();
        List<String> deleted = result.deleted().stream()
                .filter(item -> item.kind() == DataItem.Kind.VOLUME)
                .map(DataItem::name)
                .toList();
        List<String> projects = assigned || dataRemains ? List.of() : List.of(project);
        state.assignments().setOwned(projects, assigned ? List.of() : deleted, false, intent);
        inProgress.remove(project);
        return result;
    }
}
