package dev.reeve.agent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.AgentApi;
import dev.reeve.image.ImageWork;
import dev.reeve.lifecycle.Allocated;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.network.Networks;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes assignments through what must come before a goal: it decides whether the node will run them, gives them their
 * addresses, and fetches their programs and images. What runs is left alone until its successor is ready to start.
 */
final class Preparer {
    private static final Logger LOG = LoggerFactory.getLogger(Preparer.class);
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

    /** {@code due} are by project, and {@code next} is when more will be. */
    private record Agenda(Map<String, List<Held>> due, Moment next) {}

    private final Parts parts;
    private final Semaphore stirs = new Semaphore(0);
    private final AtomicBoolean started = new AtomicBoolean();

    /** By spec, so that replicas, and the generations of one, share a fetch. */
    private final Map<ServiceSpec, Future<ServiceSpec>> fetches = new ConcurrentHashMap<>();

    private Tasks.Step overlay = () -> {};

    Preparer(Parts parts) {
        this.parts = parts;
    }

    /** {@code update} brings the overlay in line with what is stored. Call this before the first {@link #stir}. */
    void useOverlay(Tasks.Step update) {
        overlay = update;
    }

    void stir() {
        stirs.release();
        if (!started.getAndSet(true)) {
            Thread.ofVirtual().name("assignments").start(this::run);
        }
    }

    private void run() {
        try {
            while (true) {
                Moment next;
                stirs.drainPermits();
                try {
                    Agenda agenda = parts.loop().ask(Preparer::agenda);
                    overlay.run();
                    for (Map.Entry<String, List<Held>> project : agenda.due().entrySet()) {
                        prepare(project.getKey(), project.getValue());
                    }
                    next = agenda.due().isEmpty() ? agenda.next() : Loop.now();
                } catch (IOException | RefusedException failure) {
                    LOG.warn("cannot take on what the fleet has assigned yet: {}", failure.getMessage());
                    next = Loop.now().plus(RETRY_PAUSE);
                }
                boolean _ = stirs.tryAcquire(next.since(Loop.now()).toMillis(), TimeUnit.MILLISECONDS);
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private static Agenda agenda(Core core, Moment now) {
        Map<String, List<Held>> due = new TreeMap<>();
        Moment next = Moment.NEVER;
        for (Held held : core.assignments().all()) {
            if (held.retryAt().hasCome(now)) {
                due.computeIfAbsent(held.id().project(), _ -> new ArrayList<>()).add(held);
            }
            next = next.orEarlier(held.retryAt());
        }
        core.goals()
                .filter(goal -> goal.allocated() != null
                        && goal.replicas()
                                .anyMatch(replica -> core.assignments()
                                        .find(goal.id().replica(replica))
                                        .isEmpty()))
                .forEach(goal -> due.putIfAbsent(goal.project(), new ArrayList<>()));
        return new Agenda(due, next);
    }

    private void prepare(String project, List<Held> due) throws IOException, InterruptedException {
        Map<InstanceId, String> refusals = new Vetting(parts, project).refusals(due);
        overlay.run();
        reserve(project, due, refusals);
        List<Held> toFetch = parts.loop().ask((core, now) -> {
            FleetGoals goals = new FleetGoals(core, project);
            Map<InstanceId, Allocated> current = goals.current();
            Map<InstanceId, Allocated> ready = new HashMap<>();
            Map<InstanceId, UnaryOperator<Held>> steps = new HashMap<>();
            List<Held> unfetched = new ArrayList<>();
            for (Held held : due) {
                String refusal = refusals.get(held.id());
                Optional<Allocated> own = FleetGoals.withoutFetching(held, current.get(held.id()));
                if (refusal != null) {
                    steps.put(held.id(), known -> known.refused(refusal, now));
                } else if (held.assignment().order().wantsRun() && own.isEmpty()) {
                    steps.put(
                            held.id(),
                            known -> known.fetching("fetching its "
                                    + (held.assignment().spec().container() == null ? "program" : "image")));
                    unfetched.add(held);
                } else {
                    own.filter(_ -> held.assignment().order().wantsRun()
                                    && core.assignments().advance(held, same -> same))
                            .ifPresent(allocated -> ready.put(held.id(), allocated));
                    steps.put(held.id(), Held::applied);
                }
            }
            goals.apply(ready, now);
            due.forEach(held -> advance(core, held, requireNonNull(steps.get(held.id()))));
            return unfetched;
        });
        toFetch.forEach(held -> Thread.startVirtualThread(() -> fetch(held)));
    }

    private static void advance(Core core, Held held, UnaryOperator<Held> step) {
        if (core.assignments().advance(held, step)) {
            core.standings().changed(held.id());
        }
    }

    /** Addresses come before the image, so that the project's other nodes soon know them. */
    private void reserve(String project, List<Held> due, Map<InstanceId, String> refusals) throws InterruptedException {
        Set<InstanceId> fresh = due.stream().map(Held::id).collect(toSet());
        Map<InstanceId, ServiceSpec> wanted = new TreeMap<>();
        Map<InstanceId, ServiceSpec> present = new TreeMap<>();
        boolean owned = parts.loop().ask((core, _) -> {
            present.putAll(Goal.instancesToKeep(core.supervisor().goals(project)));
            wanted.putAll(present);
            core.assignments().all().stream()
                    .filter(held -> held.id().project().equals(project)
                            && held.assignment().order().wantsRun())
                    .filter(held -> fresh.contains(held.id())
                            ? !refusals.containsKey(held.id())
                            : held.stage() != Held.Stage.NEW && held.stage() != Held.Stage.REFUSED)
                    .forEach(held -> wanted.put(held.id(), held.assignment().spec()));
            return core.assignments().ownsProject(project);
        });
        Networks networks = parts.containers().fabric();
        try {
            if (owned) {
                networks.retain(project, wanted);
                networks.reserve(project, wanted);
            }
        } catch (IOException failure) {
            due.stream()
                    .filter(held -> held.assignment().order().wantsRun()
                            && held.assignment().spec().inNetworks()
                            && !present.containsKey(held.id()))
                    .forEach(held -> refusals.putIfAbsent(held.id(), Errno.explain(failure)));
        }
    }

    private void fetch(Held held) {
        String project = held.id().project();
        ServiceSpec spec = held.assignment().spec();
        try (ImageWork images = parts.containers().store().begin(wishes())) {
            FutureTask<ServiceSpec> own = new FutureTask<>(() -> pinned(project, spec, images));
            Future<ServiceSpec> shared = fetches.putIfAbsent(spec, own);
            if (shared == null) {
                own.run();
                fetches.remove(spec);
            }
            ServiceSpec pinned = Tasks.resultOf(shared == null ? own : shared);
            parts.loop().ask((core, now) -> {
                if (core.assignments().advance(held, same -> same)) {
                    new FleetGoals(core, project).apply(Map.of(held.id(), FleetGoals.allocated(held, pinned)), now);
                    advance(core, held, Held::applied);
                }
                return true;
            });
            parts.containers().tidy(Set.of());
        } catch (IOException | RefusedException | InvalidValueException failure) {
            String why = "could not start: "
                    + String.valueOf(failure.getMessage())
                            .replace(" Nothing was changed.", "")
                            .replaceFirst("\\.$", "");
            parts.loop().tell((core, now) -> advance(core, held, known -> known.unfetched(why, now)));
            stir();
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private ServiceSpec pinned(String project, ServiceSpec spec, ImageWork images) throws InterruptedException {
        Project alone = Project.of(project, Path.of(Assignments.OWNER), List.of(spec));
        return new ImagePins(parts.containers(), images)
                .pin(parts.installs().pin(alone, false, AgentApi.Progress.NONE), false, AgentApi.Progress.NONE)
                .services()
                .getFirst();
    }

    /** A node's logins to registries are its own, beside its settings. */
    private ImageWork.Wishes wishes() {
        return ImageWork.Wishes.none(Map.of(
                "DOCKER_CONFIG", parts.checks().facilities().home().etc().toString(),
                "PATH", parts.checks().realm().tools().searchPath()));
    }
}
