package dev.reeve.agent.loop;

import static java.util.stream.Collectors.toMap;

import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.agent.preflight.Reservation;
import dev.reeve.agent.preflight.Reservations;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.Event;
import dev.reeve.api.Finding;
import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Runs the pre-flight checks for each launch, and keeps the reservations stored. Only the loop's thread calls it. */
public final class LaunchAdmission {
    private final Reservations reservations;
    private final HostChecks checks;
    private final WriteBatch unsaved;
    private final Map<ServiceId, Map<Integer, PortCheck>> launched = new HashMap<>();
    private final Map<InstanceId, List<String>> warnings = new HashMap<>();

    public LaunchAdmission(Reservations reservations, HostChecks checks, WriteBatch unsaved) {
        this.checks = checks;
        this.reservations = reservations;
        this.unsaved = unsaved;
    }

    public Reservations reservations() {
        return reservations;
    }

    /**
     * The result of a launch's request for resources.
     *
     * @param checks returns all findings. It inspects the machine, so call it off the loop
     * @param worthWaiting whether the launch was refused for a resource that another service is about to release
     */
    record Verdict(Supplier<List<Finding>> checks, boolean worthWaiting) {}

    /** Reserves what the launch needs. */
    Verdict admit(Effect.Launch launch, Supervisor supervisor) {
        InstanceId id = launch.id();
        Reservation claim = checks.reservationFor(id, launch.spec());
        release(id);
        warnings.remove(id);
        List<Finding> first = reservations.request(claim, launch.spec());
        boolean leaving = !first.isEmpty() && releaseOutdated(id.project(), supervisor);
        List<Finding> refused = first.isEmpty() ? first : reservations.request(claim, launch.spec());
        boolean taken = refused.stream().anyMatch(finding -> finding.check() == Finding.Check.PORTS);
        PortCheck ports = taken ? PortCheck.passed(List.of()) : portCheck(id, launch.spec());
        if (refused.isEmpty()) {
            launchedOf(id).put(id.replica(), ports);
        }
        if (reservations.holds(id)) {
            unsaved.put(claim);
        }
        return new Verdict(
                () -> Stream.of(refused, ports.findings(), checks.runWithoutPorts(launch.spec()))
                        .flatMap(List::stream)
                        .toList(),
                leaving && !refused.isEmpty());
    }

    /**
     * A replica must not mistake another replica's socket for a conflict, so replicas with the same ports share one
     * check.
     */
    private PortCheck portCheck(InstanceId id, ServiceSpec spec) {
        if (spec.hostPorts().isEmpty()) {
            return PortCheck.passed(List.of());
        }
        List<PortCheck> siblings = launched.getOrDefault(id.service(), Map.of()).entrySet().stream()
                .filter(replica ->
                        replica.getKey() != id.replica() && !replica.getValue().hasFailed())
                .map(Map.Entry::getValue)
                .distinct()
                .toList();
        List<Port> held =
                siblings.stream().flatMap(sibling -> sibling.ports().stream()).toList();
        return siblings.stream()
                .filter(sibling -> sibling.ports().equals(spec.hostPorts()))
                .findFirst()
                .orElseGet(() -> new PortCheck(spec.hostPorts(), () -> checks.ports(spec, held)));
    }

    /** Lets a port or memory pass from one service to another in one change. Returns whether a live run still holds such a claim. */
    private boolean releaseOutdated(String project, Supervisor supervisor) {
        boolean held = false;
        for (Reservation claim : reservations.of(project)) {
            InstanceId id = claim.id();
            if (!supervisor
                    .wanted(id)
                    .map(spec -> checks.reservationFor(id, spec))
                    .equals(Optional.of(claim))) {
                if (launched.getOrDefault(id.service(), Map.of()).containsKey(id.replica())) {
                    held |= supervisor.current(id).isEmpty();
                } else {
                    release(id);
                }
            }
        }
        return held;
    }

    /** Gives the runs that a change leaves running their new reservations. One that no longer fits keeps the old. */
    void resize(String project, Supervisor supervisor) {
        for (Resize resize : resizes(project, supervisor, UnaryOperator.identity())) {
            InstanceId id = resize.claim().id();
            if (reservations.resize(resize.claim(), resize.spec()).isEmpty()) {
                reservations.find(id).ifPresentOrElse(unsaved::put, () -> unsaved.release(id));
            }
        }
    }

    /** Returns the findings that would prevent these services' runs from getting their new reservations. */
    public List<Finding> rehearseResize(String project, List<ServiceSpec> specs, Supervisor supervisor) {
        Map<String, ServiceSpec> next = specs.stream().collect(toMap(ServiceSpec::name, spec -> spec));
        Reservations trial = reservations.copy();
        return resizes(project, supervisor, spec -> next.getOrDefault(spec.name(), spec)).stream()
                .flatMap(resize -> trial.resize(resize.claim(), resize.spec()).stream())
                .filter(finding -> next.containsKey(finding.service()))
                .toList();
    }

    private record Resize(Reservation claim, ServiceSpec spec, long growth) {}

    /** Those that shrink come first, to make room. */
    private List<Resize> resizes(String project, Supervisor supervisor, UnaryOperator<ServiceSpec> change) {
        List<Resize> resizes = new ArrayList<>();
        for (InstanceView view : supervisor.views(project)) {
            supervisor.current(view.id()).map(change).ifPresent(spec -> {
                long growth = spec.limits().reservedBytes()
                        - reservations
                                .find(view.id())
                                .map(Reservation::memoryBytes)
                                .orElse(0L);
                if (growth != 0) {
                    resizes.add(new Resize(checks.reservationFor(view.id(), spec), spec, growth));
                }
            });
        }
        resizes.sort(Comparator.comparingLong(Resize::growth));
        return resizes;
    }

    /** Restores the warnings of a run that an earlier agent launched, without an event. */
    public void restoreWarnings(InstanceId id, List<Finding> findings) {
        warnings.putIfAbsent(id, warningsAmong(findings));
    }

    private static List<String> warningsAmong(List<Finding> findings) {
        return findings.stream()
                .filter(finding -> !finding.rejects())
                .map(Finding::message)
                .toList();
    }

    /** Records events for the findings that caused a change to be refused. */
    public void recordRefusal(String project, List<Finding> findings) {
        findings.forEach(finding -> unsaved.add(Event.about(
                new ServiceId(project, finding.service()), Instant.now(), Event.Type.PREFLIGHT, finding.describe())));
    }

    void record(InstanceId id, List<Finding> findings) {
        for (Finding finding : findings) {
            unsaved.add(Event.about(id, Instant.now(), Event.Type.PREFLIGHT, finding.describe()));
        }
        warnings.put(id, warningsAmong(findings));
    }

    /** The warnings from each instance's latest launch. */
    public Map<InstanceId, List<String>> warnings() {
        return Map.copyOf(warnings);
    }

    void observe(InstanceView view) {
        InstanceId id = view.id();
        if (view.run() == null) {
            launched.computeIfPresent(
                    id.service(),
                    (_, replicas) -> replicas.remove(id.replica()) != null && replicas.isEmpty() ? null : replicas);
        } else if (view.run().pid() != 0) {
            launchedOf(id).computeIfAbsent(id.replica(), _ -> PortCheck.passed(reservations.portsOf(id)));
        }
        if (view.progress() == InstanceView.Progress.GONE) {
            warnings.remove(id);
        }
        if (view.run() == null
                && (!view.wanted()
                        || view.state() == InstanceState.COMPLETED
                        || view.state() == InstanceState.FAILED)) {
            release(id);
        }
    }

    private Map<Integer, PortCheck> launchedOf(InstanceId id) {
        return launched.computeIfAbsent(id.service(), _ -> new HashMap<>());
    }

    private void release(InstanceId id) {
        if (reservations.release(id)) {
            unsaved.release(id);
        }
    }
}
