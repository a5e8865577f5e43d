package dev.reeve.agent;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Sighting;
import dev.reeve.lifecycle.State;
import dev.reeve.lifecycle.Supervisor;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.volume.Volumes;
import dev.reeve.wire.Assignment;
import dev.reeve.wire.Standing;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * What a node has yet to tell its fleet. Only each instance's latest standing waits, and its first crash since the last
 * report, so the backlog is bounded however long the node is cut off. Only the loop's thread calls it, but for the waits.
 */
final class Standings {
    private final Assignments assignments;
    private final Set<InstanceId> changed = new LinkedHashSet<>();
    private final Map<InstanceId, Standing> crashes = new LinkedHashMap<>();
    private final Semaphore stirs = new Semaphore(0);
    private boolean hasNews;

    Standings(Assignments assignments) {
        this.assignments = assignments;
    }

    void changed(InstanceId id) {
        if (assignments.find(id).isPresent()) {
            changed.add(id);
        }
        hasNews = true;
    }

    /** A restart could otherwise hide a crash from a rollout. */
    void see(InstanceView view, Supervisor supervisor) {
        assignments.find(view.id()).ifPresent(held -> {
            changed(view.id());
            if (view.state() == State.BACKING_OFF && held.stage() == Held.Stage.APPLIED) {
                Standing now = of(held, supervisor);
                Sighting seen = now.sighting();
                crashes.putIfAbsent(
                        view.id(),
                        new Standing(
                                now.id(),
                                now.generation(),
                                seen.setBack(seen.revision(), seen.attempt(), view.reason(), 0, view.retryAt()),
                                false,
                                "",
                                false,
                                Map.of(),
                                now.volumes()));
            }
        });
    }

    /** When all that the turn has decided is stored. */
    void endTurn() {
        if (hasNews) {
            hasNews = false;
            stir();
        }
    }

    void stir() {
        stirs.release(stirs.availablePermits() == 0 ? 1 : 0);
    }

    void await(Duration limit) throws InterruptedException {
        boolean _ = stirs.tryAcquire(limit.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Without their addresses. Crashes come first, on their own. */
    List<Standing> take(Supervisor supervisor) {
        List<Standing> taken = new ArrayList<>(crashes.values());
        crashes.clear();
        if (!taken.isEmpty()) {
            hasNews = true;
            return taken;
        }
        changed.stream()
                .flatMap(id -> assignments.find(id).stream())
                .filter(held -> held.stage() != Held.Stage.NEW)
                .forEach(held -> taken.add(of(held, supervisor)));
        changed.clear();
        return taken;
    }

    private static Standing of(Held held, Supervisor supervisor) {
        Assignment given = held.assignment();
        Optional<Sighting> own =
                supervisor.sighting(held.id()).map(seen -> seen.translated(held::inFleet, Duration.ZERO));
        Sighting seen = own.orElse(Sighting.NOTHING);
        return new Standing(
                held.id(),
                given.generation(),
                switch (held.stage()) {
                    case UNFETCHED ->
                        seen.setBack(given.revision(), given.attempt(), held.words(), held.tries(), held.retryAt());
                    case FETCHING -> own.orElse(seen.saying(held.words()));
                    case NEW, REFUSED, APPLIED -> seen;
                },
                own.isEmpty(),
                held.stage() == Held.Stage.REFUSED ? held.words() : "",
                seen.state() == State.RUNNING,
                Map.of(),
                supervisor
                        .specOf(held.id())
                        .map(ServiceSpec::container)
                        .map(container -> Volumes.namesOf(held.id(), container, _ -> true))
                        .orElse(List.of()));
    }
}
