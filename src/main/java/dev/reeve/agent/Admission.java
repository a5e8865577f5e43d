package dev.reeve.agent;

import dev.reeve.agent.store.Batch;
import dev.reeve.api.Event;
import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.ServiceId;
import dev.reeve.lifecycle.State;
import dev.reeve.lifecycle.Supervisor;
import dev.reeve.preflight.Claim;
import dev.reeve.preflight.Finding;
import dev.reeve.preflight.HostChecks;
import dev.reeve.preflight.Reservations;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Puts each launch through the pre-flight checks, and keeps the reservations stored. The loop's thread calls it. */
final class Admission {
    private final Reservations reservations;
    private final HostChecks checks;
    private final Batch unsaved;
    private final Map<ServiceId, Set<Integer>> launched = new HashMap<>();
    private final Map<InstanceId, List<String>> warnings = new HashMap<>();

    Admission(Reservations reservations, HostChecks checks, Batch unsaved) {
        this.checks = checks;
        this.reservations = reservations;
        this.unsaved = unsaved;
    }

    Reservations reservations() {
        return reservations;
    }

    /**
     * What came of a request.
     *
     * @param checks the findings, with the rest of the checks, which look at the machine and so must run off the loop
     * @param worthWaiting whether it was refused while a sibling is about to give up what it no longer asks for
     */
    record Verdict(Supplier<List<Finding>> checks, boolean worthWaiting) {}

    /** Reserves what the launch needs. */
    Verdict admit(Effect.Launch launch, Supervisor supervisor) {
        InstanceId id = launch.id();
        Claim claim = Claim.of(id, launch.spec());
        release(id);
        warnings.remove(id);
        List<Finding> first = reservations.request(claim);
        boolean leaving = !first.isEmpty() && releaseOutdated(id.project(), supervisor);
        List<Finding> refused = first.isEmpty() ? first : reservations.request(claim);
        // Of replicas that start together only the first looks, or it would find its sibling's socket.
        boolean hasSiblings =
                launched.getOrDefault(id.service(), Set.of()).stream().anyMatch(replica -> replica != id.replica());
        if (refused.isEmpty()) {
            note(id);
        }
        if (reservations.holds(id)) {
            unsaved.put(claim);
        }
        boolean portsMustBeFree =
                !hasSiblings && refused.stream().noneMatch(finding -> finding.check() == Finding.Check.PORTS);
        return new Verdict(
                () -> Stream.concat(refused.stream(), checks.run(launch.spec(), portsMustBeFree).stream())
                        .toList(),
                leaving && !refused.isEmpty());
    }

    /** Lets a port or memory pass from one service to another in one change. Returns whether a live run still holds such a claim. */
    private boolean releaseOutdated(String project, Supervisor supervisor) {
        boolean held = false;
        for (Claim claim : reservations.of(project)) {
            InstanceId id = claim.id();
            if (!supervisor.wanted(id).map(spec -> Claim.of(id, spec)).equals(Optional.of(claim))) {
                if (launched.getOrDefault(id.service(), Set.of()).contains(id.replica())) {
                    held = true;
                } else {
                    release(id);
                }
            }
        }
        return held;
    }

    /** For a run that an earlier agent launched. It is no news, so there is no event. */
    void recall(InstanceId id, List<Finding> findings) {
        warnings.putIfAbsent(id, warningsAmong(findings));
    }

    private static List<String> warningsAmong(List<Finding> findings) {
        return findings.stream()
                .filter(finding -> !finding.rejects())
                .map(Finding::message)
                .toList();
    }

    void record(InstanceId id, List<Finding> findings) {
        for (Finding finding : findings) {
            unsaved.add(Event.about(id, Instant.now(), Event.Type.PREFLIGHT, finding.describe()));
        }
        warnings.put(id, warningsAmong(findings));
    }

    /** Those of each instance's latest launch. */
    Map<InstanceId, List<String>> warnings() {
        return Map.copyOf(warnings);
    }

    void see(InstanceView view) {
        InstanceId id = view.id();
        if (view.run() == null) {
            launched.computeIfPresent(
                    id.service(),
                    (_, replicas) -> replicas.remove(id.replica()) && replicas.isEmpty() ? null : replicas);
        } else if (view.run().pid() != 0) {
            note(id);
        }
        if (view.progress() == InstanceView.Progress.GONE) {
            warnings.remove(id);
        }
        if (view.run() == null && (!view.wanted() || view.state() == State.COMPLETED || view.state() == State.FAILED)) {
            release(id);
        }
    }

    private void note(InstanceId id) {
        launched.computeIfAbsent(id.service(), _ -> new HashSet<>()).add(id.replica());
    }

    private void release(InstanceId id) {
        if (reservations.release(id)) {
            unsaved.release(id);
        }
    }
}
