package dev.reeve.agent;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.AgentApi;
import dev.reeve.api.DataItem;
import dev.reeve.api.Event;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.Threads;
import dev.reeve.core.lifecycle.Ownership;
import dev.reeve.host.daemon.ReeveHome;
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
import org.jspecify.annotations.Nullable;

/**
 * Deletes projects' data. The intent is stored with the {@code down} that asks for it, and the agent finishes it whatever
 * becomes of the caller, after a crash too. While it is stored, nothing may bring the project up.
 */
final class DataDeleter {
    private static final Duration PAUSE = Duration.ofSeconds(1);

    /** {@code items} are what went and what was kept. {@code failure} is a sentence, or null if all is done. */
    record Result(List<DataItem> items, @Nullable String failure) {}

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
    private final ContainerOperations containers;

    /** Only the loop's thread touches it, so it always agrees with the stored intents. */
    private final Map<String, Future<Result>> underWay = new HashMap<>();

    DataDeleter(EventLoop loop, ReeveHome home, ContainerOperations containers) {
        this.loop = loop;
        this.home = home;
        this.containers = containers;
    }

    VolumeCreators volumeMakers() {
        return new VolumeCreators(containers.volumeStore(), home);
    }

    ProjectData dataOf(String project) {
        return new ProjectData(home, containers, project);
    }

    /** Takes up what the last agent left unfinished. Call it before the agent takes commands. */
    void resume() {
        loop.tell((core, _) -> {
            try {
                for (String project : core.owners().deletions()) {
                    Future<Result> _ = start(project); // its events tell how it went
                }
            } catch (IOException unreadable) {
                throw new UncheckedIOException(unreadable);
            }
        });
    }

    /** On the loop. The caller stores {@code intent} before its turn ends. A second request joins the first. */
    Future<Result> request(String project, WriteBatch intent) {
        intent.deleteData(ProjectName.check(project), true);
        return start(project);
    }

    /** On the loop. */
    void refuseIfUnderWay(String project) {
        if (underWay.containsKey(project)) {
            throw Ownership.beingDeleted(project);
        }
    }

    /** Returns once no deletion of the project's data is under way. */
    void await(String project, AgentApi.Progress progress) throws IOException, InterruptedException {
        Optional<Future<Result>> deletion = loop.ask((_, _) -> Optional.ofNullable(underWay.get(project)));
        if (deletion.isPresent()) {
            progress.note("", "waiting for `down --volumes` of " + project + " to finish");
            Result _ = BackgroundTasks.resultOf(deletion.get());
        }
    }

    private Future<Result> start(String project) {
        return underWay.computeIfAbsent(project, _ -> {
            CompletableFuture<Result> result = new CompletableFuture<>();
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

    private Result run(String project) throws InterruptedException {
        List<DataItem> items = new ArrayList<>();
        String failure = null;
        boolean keepsVolumes = true;
        try {
            Stage stage = awaitStop(project);
            if (stage == Stage.NOT_STORED) {
                return new Result(List.of(), "The request was not stored.");
            }
            if (stage == Stage.STILL_RUNNING) {
                throw new IOException("some of it still runs");
            }
            dataOf(project).delete(items::add);
            keepsVolumes = items.stream().anyMatch(DataItem::wasKept);
        } catch (IOException trouble) {
            failure = "Cannot go on: " + Errno.explain(trouble) + ".";
        } catch (RefusedException refused) {
            failure = refused.getMessage();
        }
        Result result = new Result(List.copyOf(items), failure);
        boolean dataRemains = keepsVolumes;
        while (true) {
            try {
                return loop.ask((core, _) -> finish(core, project, result, dataRemains));
            } catch (RefusedException storeIsFull) {
                Thread.sleep(PAUSE);
            }
        }
    }

    private Stage awaitStop(String project) throws InterruptedException {
        while (true) {
            Poll poll = loop.ask((core, _) -> new Poll(stageOf(core, project), core.nextSave()));
            if (poll.stage() != Stage.STOPPING) {
                return poll.stage();
            }
            BackgroundTasks.awaitDone(poll.nextSave(), PAUSE);
        }
    }

    private Stage stageOf(AgentState core, String project) throws IOException {
        if (!core.owners().deletions().contains(project)) {
            underWay.remove(project);
            return Stage.NOT_STORED;
        }
        Set<String> unmanaged = core.supervisor().unmanaged(project).stream()
                .map(service -> service.id().name())
                .collect(toSet());
        if (!core.supervisor().goals(project).isEmpty()
                || core.supervisor().views(project).stream()
                        .anyMatch(view -> !unmanaged.contains(view.id().name()))) {
            return Stage.STOPPING;
        }
        return unmanaged.isEmpty() ? Stage.READY : Stage.STILL_RUNNING;
    }

    /** Ends the intent, after a failure too: that needs the user. The owner stays on record while any data does. */
    private Result finish(AgentState core, String project, Result result, boolean dataRemains) {
        WriteBatch intent = new WriteBatch();
        intent.deleteData(project, false);
        if (!dataRemains) {
            intent.forgetOwner(project);
        }
        List<DataItem> gone =
                result.items().stream().filter(item -> !item.wasKept()).toList();
        gone.forEach(item -> intent.add(
                Event.about(project, 0, Instant.now(), Event.Type.DATA_DELETED, item.describe() + " deleted")));
        if (result.failure() != null) {
            intent.add(Event.about(
                    project,
                    0,
                    Instant.now(),
                    Event.Type.DATA_DELETED,
                    "not all data was deleted. " + result.failure()));
        }
        boolean assigned = core.assignments().all().stream()
                .anyMatch(pending -> pending.id().project().equals(project));
        List<String> volumes = gone.stream()
                .filter(item -> item.kind() == DataItem.Kind.VOLUME)
                .map(DataItem::name)
                .toList();
        core.store(
                Assignments.owning(
                        assigned || dataRemains ? List.of() : List.of(project), assigned ? List.of() : volumes, false),
                intent);
        underWay.remove(project);
        return result;
    }
}
