package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The state of every service on a machine. It is a deterministic function of the calls made on it: goals, reports and
 * time go in, {@link SupervisorOutput} come out. One thread must own it.
 */
public final class Supervisor {
    private static final int MAX_STEPS = 10; // the longest chain of steps is four

    private final SortedMap<String, ProjectGraph> projects = new TreeMap<>();
    private final LinkedHashSet<InstanceSlot> unsteered = new LinkedHashSet<>();
    private final LinkedHashSet<ServiceNode> emptied = new LinkedHashSet<>();
    private final LinkedHashSet<ServiceNode> unreviewed = new LinkedHashSet<>();
    private final RolloutReconciler rollouts = new RolloutReconciler();
    private final NavigableSet<InstanceSlot> alarms =
            new TreeSet<>(Comparator.<InstanceSlot, MonotonicTime>comparing(slot -> slot.alarm)
                    .thenComparing(slot -> slot.instance().id()));
    private SupervisorOutput changes = SupervisorOutput.none();
    private long nextRun = 1;

    /** Takes up where an earlier agent left off. After a {@link RebootRules}, nothing starts before {@link #boot}. */
    public Supervisor(
            Collection<Goal> goals,
            Collection<StoredInstance> memories,
            Collection<FoundRun> found,
            boolean rebooted,
            MonotonicTime now) {
        goals.forEach(goal -> node(goal.id()).aim(goal));
        for (StoredInstance stored : memories) {
            node(stored.id().service()).add(stored.restore()).stored = stored;
            nextRun = Math.max(
                    nextRun,
                    Math.max(stored.history().lastRun(), stored.history().readyRun()) + 1);
        }
        found.forEach(run -> adopt(run, now));
        // A goal is deleted only after its last instance, so these are of goals that were lost.
        slots().filter(slot -> slot.service().goal() == null).forEach(InstanceSlot::leaveUnmanaged);
        if (rebooted) {
            projects.values().forEach(project -> project.hold(true));
            projects.values().forEach(RebootRules::reset);
        }
        recheck(now);
    }

    private void adopt(FoundRun found, MonotonicTime now) {
        nextRun = Math.max(nextRun, found.run() + 1);
        ServiceNode service = node(found.id().service());
        InstanceSlot slot = Optional.ofNullable(service.slot(found.id().replica()))
                .orElseGet(() -> service.add(Instance.fresh(found.id())));
        slot.fingerprint = found.fingerprint();
        Instance known = slot.instance();
        if (found.hasEnded() && found.run() <= known.history().lastRun()) {
            return;
        }
        Phase launching = new Phase.Launching(new Run(found.run(), found.revision(), 0, now));
        // A run that is not wanted now may be again before it stops, and then needs its health check.
        Goal goal = service.goal();
        long attempt =
                slot.stored == null && goal != null ? goal.of(slot.replica()).attempt() : known.attempt();
        Instance instance = new Instance(found.id(), launching, found.revision(), attempt, known.history());
        for (RunEvent report : found.reports()) {
            instance = Transitions.on(report, instance, goalFor(report, slot), now);
        }
        slot.set(instance);
    }

    /** Takes on goals that have been stored. */
    public void apply(Collection<Goal> goals, MonotonicTime now) {
        goals.forEach(goal -> aim(goal, now));
        goals.stream().map(Goal::project).distinct().forEach(name -> reconsider(requireNonNull(projects.get(name))));
        settle(now);
    }

    /**
     * Takes on a plan whose goals have been stored, and stops or removes the unmanaged services that it names. Nothing is
     * stored of those: if the agent dies first, the next finds what is left of them, and leaves that alone again.
     */
    public void apply(String project, Plan plan, MonotonicTime now) {
        apply(plan.goals(), now);
        ProjectGraph graph = projects.get(project);
        List<InstanceId> stopped = new ArrayList<>();
        List<InstanceId> removed = new ArrayList<>();
        for (Plan.Step step : plan.steps()) {
            ServiceNode service = graph == null ? null : graph.find(step.service());
            if (service != null && service.goal() == null) {
                service.slots()
                        .forEach(slot -> (step.action() == Plan.Action.REMOVE ? removed : stopped)
                                .add(slot.instance().id()));
            }
        }
        endUnmanaged(project, stopped, removed, now);
    }

    /** A fleet gives a service its replicas one at a time, so there the rest stay unmanaged. */
    private void aim(Goal goal, MonotonicTime now) {
        ServiceNode service = node(goal.id());
        service.aim(goal);
        boolean whole = goal.allocated() == null || goal.desire() == Goal.Desire.REMOVED;
        service.slots().stream()
                .filter(slot -> slot.isUnmanaged() && (whole || goal.keeps(slot.replica())))
                .forEach(slot -> slot.manage(now));
    }

    /** Stops some of a project's instances and removes others, as far as they are unmanaged. */
    public void endUnmanaged(String project, List<InstanceId> stopped, List<InstanceId> removed, MonotonicTime now) {
        List<InstanceSlot> stopping = unmanagedAmong(stopped);
        List<InstanceSlot> removing = unmanagedAmong(removed);
        if (!stopping.isEmpty() || !removing.isEmpty()) {
            stopping.forEach(InstanceSlot::stopUnmanaged);
            removing.forEach(slot -> slot.manage(now));
            reconsider(requireNonNull(projects.get(project)));
            settle(now);
        }
    }

    private List<InstanceSlot> unmanagedAmong(List<InstanceId> ids) {
        return ids.stream()
                .flatMap(id -> Stream.ofNullable(find(id)))
                .filter(InstanceSlot::isUnmanaged)
                .toList();
    }

    /** Gives up goals that have been deleted from the store, and leaves their instances as they are. */
    public void abandon(Collection<ServiceId> services, MonotonicTime now) {
        for (ServiceId id : services) {
            ServiceNode service = node(id);
            service.dropGoal();
            service.slots().forEach(InstanceSlot::leaveUnmanaged);
        }
        recheck(now);
    }

    /** By name. */
    public List<UnmanagedService> unmanaged(String project) {
        return services(project)
                .filter(ServiceNode::hasUnmanaged)
                .map(ServiceNode::unmanaged)
                .toList();
    }

    /** Of all projects. */
    public List<UnmanagedService> unmanaged() {
        return projects.keySet().stream()
                .flatMap(project -> unmanaged(project).stream())
                .toList();
    }

    /** Lets what was wanted before a reboot start. */
    public void boot(MonotonicTime now) {
        projects.values().forEach(project -> project.hold(false));
        recheck(now);
    }

    /** Stops everything, in order, without changing a goal. */
    public void halt(MonotonicTime now) {
        slots().filter(RebootRules::outlastsHalt).forEach(InstanceSlot::keepStoredState);
        projects.values().forEach(ProjectGraph::halt);
        recheck(now);
    }

    /** Decides everything afresh. Unless goals have changed, this finds nothing to do. */
    public void recheck(MonotonicTime now) {
        List.copyOf(projects.values()).forEach(this::reconsider);
        settle(now);
    }

    public void on(RunEvent report, MonotonicTime now) {
        InstanceSlot slot = find(report.id());
        if (slot != null) {
            slot.set(Transitions.on(RebootRules.resolve(report, slot), slot.instance(), goalFor(report, slot), now));
            review(slot.service(), now); // before a restart can hide a crash
            steer(slot, now);
            settle(now);
        }
    }

    private @Nullable InstanceSlot find(InstanceId id) {
        ProjectGraph project = projects.get(id.project());
        ServiceNode service = project == null ? null : project.find(id.name());
        return service == null ? null : service.slot(id.replica());
    }

    private static @Nullable Goal goalFor(RunEvent report, InstanceSlot slot) {
        return report instanceof RunEvent.Launched
                ? slot.service().goalAt(slot.replica(), slot.instance().revision())
                : slot.goal();
    }

    /** Empty if there is no such instance. */
    public Optional<InstanceReport> sighting(InstanceId id) {
        return Optional.ofNullable(find(id)).map(slot -> InstanceReport.of(slot.instance(), slot.shown()));
    }

    /** What an instance is to run; empty if it is not to. */
    public Optional<ServiceSpec> wanted(InstanceId id) {
        return Optional.ofNullable(find(id)).map(InstanceSlot::goal).map(Goal::spec);
    }

    /** What an instance runs, or would if it were started, as far as its goal still knows. */
    public Optional<ServiceSpec> specOf(InstanceId id) {
        return Optional.ofNullable(find(id)).flatMap(InstanceSlot::spec);
    }

    /** The spec of an instance that has a run, and is to keep it. */
    public Optional<ServiceSpec> current(InstanceId id) {
        return Optional.ofNullable(find(id))
                .filter(slot -> slot.instance().phase() instanceof Phase.Started
                        && slot.instance().fits(slot.goal()))
                .map(InstanceSlot::goal)
                .map(Goal::spec);
    }

    /** The launch of an instance that is running, and is to stay so. */
    public Optional<Effect.Launch> running(InstanceId id) {
        return Optional.ofNullable(find(id)).flatMap(InstanceSlot::running);
    }

    /** When {@link #wake} next has something to do. */
    public MonotonicTime nextAlarm() {
        return nextSlotAlarm().orEarlier(rollouts.nextAlarm());
    }

    private MonotonicTime nextSlotAlarm() {
        return alarms.isEmpty() ? MonotonicTime.NEVER : alarms.first().alarm;
    }

    public void wake(MonotonicTime now) {
        while (nextSlotAlarm().hasCome(now)) {
            steer(alarms.first(), now);
        }
        while (rollouts.nextAlarm().hasCome(now)) {
            review(rollouts.firstDue(), now);
        }
        settle(now);
    }

    public SupervisorOutput takeChanges() {
        SupervisorOutput taken = changes;
        changes = SupervisorOutput.none();
        return taken;
    }

    public List<String> projects() {
        return List.copyOf(projects.keySet());
    }

    /** By name. Includes those that are being removed. */
    public List<Goal> goals(String project) {
        return services(project)
                .flatMap(service -> Stream.ofNullable(service.goal()))
                .toList();
    }

    /** By name and replica. */
    public List<InstanceView> views(String project) {
        return services(project)
                .flatMap(service -> service.slots().stream())
                .map(InstanceSlot::shown)
                .toList();
    }

    private Stream<ServiceNode> services(String project) {
        return Optional.ofNullable(projects.get(project)).stream().flatMap(graph -> graph.services().stream());
    }

    private Stream<InstanceSlot> slots() {
        return projects.keySet().stream().flatMap(this::services).flatMap(service -> service.slots().stream());
    }

    private ServiceNode node(ServiceId id) {
        return projects.computeIfAbsent(id.project(), ProjectGraph::new).findOrAdd(id.name());
    }

    private void reconsider(ProjectGraph project) {
        project.relink();
        project.services().forEach(this::reconsider);
    }

    private void reconsider(ServiceNode service) {
        unsteered.addAll(service.slots());
        noteForReview(service);
        if (service.slots().isEmpty()) {
            emptied.add(service);
        }
    }

    private void settle(MonotonicTime now) {
        while (!unsteered.isEmpty() || !unreviewed.isEmpty() || !emptied.isEmpty()) {
            if (!unsteered.isEmpty()) {
                steer(unsteered.getFirst(), now);
            } else if (!unreviewed.isEmpty()) {
                review(unreviewed.removeFirst(), now);
            } else {
                forgetIfDone(emptied.removeFirst());
            }
        }
    }

    private void noteForReview(ServiceNode service) {
        if (rollouts.concerns(service)) {
            unreviewed.add(service);
        }
    }

    private void review(ServiceNode service, MonotonicTime now) {
        rollouts.review(service, now, changes.notices()::add).ifPresent(goal -> {
            changes.goals().add(goal);
            service.aim(goal);
            service.slots().forEach(InstanceSlot::recount);
            service.spread(this::reconsider);
            reconsider(service);
        });
    }

    private void steer(InstanceSlot slot, MonotonicTime now) {
        unsteered.remove(slot);
        for (int steps = 0; step(slot, now); steps++) {
            if (steps > MAX_STEPS) {
                throw new IllegalStateException("no rest for " + slot.instance());
            }
        }
        slot.service().spread(this::reconsider);
        noteForReview(slot.service());
        setAlarm(slot);
        slot.publish(changes);
        if (slot.instance().phase() instanceof Phase.Gone) {
            slot.service().remove(slot);
            emptied.add(slot.service());
        }
    }

    private boolean step(InstanceSlot slot, MonotonicTime now) {
        Instance before = slot.instance();
        Instance after = InstanceReconciler.step(before, slot, nextRun, now);
        if (after.equals(before)) {
            return false;
        }
        Optional<Effect> effect = InstanceReconciler.effect(before, after, slot.goal());
        effect.ifPresent(changes.effects()::add);
        if (effect.filter(work -> work instanceof Effect.Launch || work instanceof Effect.Destroy)
                .isPresent()) {
            nextRun++;
        }
        if (isFleeting(before, after)) {
            slot.publish(changes);
        }
        slot.set(after);
        return true;
    }

    /** States that are left in the same breath, but that users expect to find among the events. */
    private static boolean isFleeting(Instance before, Instance after) {
        boolean crashed = before.phase() instanceof Phase.BackingOff
                && after.history().restarts() > before.history().restarts();
        return crashed || (after.phase() instanceof Phase.Stopping stopping && stopping.cause() == Phase.Cause.FAULT);
    }

    private void setAlarm(InstanceSlot slot) {
        alarms.remove(slot);
        slot.alarm = slot.instance().alarm(slot.goal(), slot.restartDelay());
        if (!slot.alarm.equals(MonotonicTime.NEVER)) {
            alarms.add(slot);
        }
    }

    /** A service stays while the order of stopping passes through it, from its dependents to its dependencies. */
    private void forgetIfDone(ServiceNode service) {
        ProjectGraph project = service.project();
        if (!service.isRemoved()
                || !service.slots().isEmpty()
                || service.hasLeavingDependents()
                || !service.equals(project.find(service.id().name()))) {
            return;
        }
        changes.forgotten().add(service.id());
        if (project.forget(service)) {
            reconsider(project);
        }
        if (project.services().isEmpty()) {
            projects.remove(service.id().project());
        }
    }
}
