package dev.reeve.agent.loop;

import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.api.wire.Assignment;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceReport;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.manifest.spec.ServiceSpec;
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
 * The statuses that a node has yet to report. It keeps only each instance's latest status and its first crash since the
 * last report, so it stays bounded while the node is cut off. Only the loop's thread calls it, except to wait.
 */
public final class AllocationStatusQueue {
    private final Assignments assignments;
    private final Set<InstanceId> changed = new LinkedHashSet<>();
    private final Map<InstanceId, AllocationStatus> crashes = new LinkedHashMap<>();
    private final Semaphore wakeUps = new Semaphore(0);
    private boolean hasChanges;

    AllocationStatusQueue(Assignments assignments) {
        this.assignments = assignments;
    }

    public void changed(InstanceId id) {
        if (assignments.find(id).isPresent()) {
            changed.add(id);
        }
        hasChanges = true;
    }

    /** A restart could otherwise hide a crash from a rollout. */
    void observe(InstanceView view, Supervisor supervisor) {
        assignments.find(view.id()).ifPresent(pending -> {
            changed(view.id());
            if (view.state() == InstanceState.BACKING_OFF && pending.stage() == PendingAllocation.Stage.APPLIED) {
                AllocationStatus now = of(pending, supervisor);
                InstanceReport seen = now.sighting();
                crashes.putIfAbsent(
                        view.id(),
                        new AllocationStatus(
                                now.id(),
                                now.generation(),
                                seen.backingOff(seen.revision(), seen.attempt(), view.reason(), 0, view.retryAt()),
                                false,
                                "",
                                false,
                                Map.of(),
                                now.volumes()));
            }
        });
    }

    /** Call once the turn's decisions are stored. */
    void endTurn() {
        if (hasChanges) {
            hasChanges = false;
            wake();
        }
    }

    public void wake() {
        wakeUps.release(wakeUps.availablePermits() == 0 ? 1 : 0);
    }

    public void await(Duration limit) throws InterruptedException {
        boolean _ = wakeUps.tryAcquire(limit.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** The statuses have no addresses yet. Crashes are returned first, in a separate batch. */
    public List<AllocationStatus> take(Supervisor supervisor) {
        List<AllocationStatus> taken = new ArrayList<>(crashes.values());
        crashes.clear();
        if (!taken.isEmpty()) {
            hasChanges = true;
            return taken;
        }
        changed.stream()
                .flatMap(id -> assignments.find(id).stream())
                .filter(pending -> pending.stage() != PendingAllocation.Stage.NEW)
                .forEach(pending -> taken.add(of(pending, supervisor)));
        changed.clear();
        return taken;
    }

    private static AllocationStatus of(PendingAllocation pending, Supervisor supervisor) {
        Assignment given = pending.assignment();
        Optional<InstanceReport> own =
                supervisor.report(pending.id()).map(seen -> seen.translated(pending::toFleetRevision, Duration.ZERO));
        InstanceReport seen = own.orElse(InstanceReport.NOTHING);
        return new AllocationStatus(
                pending.id(),
                given.generation(),
                switch (pending.stage()) {
                    case FETCH_FAILED ->
                        seen.backingOff(
                                given.revision(),
                                given.attempt(),
                                pending.detail(),
                                pending.tries(),
                                pending.retryAt());
                    case FETCHING -> own.orElse(seen.withDetail(pending.detail()));
                    case NEW, REFUSED, APPLIED -> seen;
                },
                own.isEmpty(),
                pending.stage() == PendingAllocation.Stage.REFUSED ? pending.detail() : "",
                seen.state() == InstanceState.RUNNING,
                Map.of(),
                supervisor
                        .specOf(pending.id())
                        .flatMap(ServiceSpec::findContainer)
                        .map(container -> VolumeNames.matching(pending.id(), container, _ -> true))
                        .orElse(List.of()));
    }
}
