package dev.reeve.agent;

import dev.reeve.agent.store.AgentStore;
import dev.reeve.agent.store.EventTable;
import dev.reeve.agent.store.OwnerTable;
import dev.reeve.agent.store.StoreGuard;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.Event;
import dev.reeve.api.NoticeFormatter;
import dev.reeve.api.change.PendingChange;
import dev.reeve.api.change.PlannedChange;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.LifecycleEvent;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.core.lifecycle.SupervisorOutput;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * All of the agent's state: the supervisor, the components that follow it, and unsaved writes. Only the loop calls it.
 */
final class AgentState {
    private final AgentStore store;
    private final EffectExecutor effects;
    private final String bootId;
    private final Supervisor supervisor;
    private final StateWriter stateWriter;
    private final WriteBatch unsaved;
    private final LaunchAdmission admission;
    private final AgentVault vault;
    private final DiskSpaceMonitor disks;
    private final Assignments assignments;
    private final AllocationStatusQueue statusQueue;
    private final AgentCounters counters = new AgentCounters();
    private final List<String> lastingAlerts = new ArrayList<>();
    private final PendingEffects outbox = new PendingEffects();
    private final BootTracker boots;
    private final Set<PendingChange> operations = new HashSet<>();

    private boolean halted;
    private boolean goalsChanged = true;

    /** After a reboot or a halt, nothing starts before {@link #boot} or the first change. */
    AgentState(
            AgentStore store,
            AgentStore.Contents stored,
            List<FoundRun> found,
            String bootId,
            EffectExecutor effects,
            Function<WriteBatch, LaunchAdmission> admissionSavingTo,
            AgentVault vault,
            DiskSpaceMonitor disks,
            MonotonicTime now) {
        this.disks = disks;
        this.assignments = new Assignments(stored.fleet());
        this.statusQueue = new AllocationStatusQueue(assignments);
        this.vault = vault;
        this.store = store;
        this.stateWriter = new StateWriter(store, counters);
        this.unsaved = stateWriter.unsaved();
        this.admission = admissionSavingTo.apply(unsaved);
        this.effects = effects;
        this.bootId = bootId;
        boolean rebooted = !stored.bootId().equals(bootId);
        Map<ServiceId, Goal> goals = stored.goals().stream().collect(Collectors.toMap(Goal::id, goal -> goal));
        for (Goal goal : rebooted ? Planner.afterReboot(stored.goals()) : List.<Goal>of()) {
            goals.put(goal.id(), goal);
            unsaved.put(goal);
        }
        long adopted = found.stream().filter(run -> !run.hasEnded()).count();
        String started = "agent started (PID " + ProcessHandle.current().pid() + "), adopting " + adopted + " running";
        announce(Event.Type.AGENT_STARTED, started);
        supervisor = new Supervisor(goals.values(), stored.memories(), found, rebooted, now);
        boots = new BootTracker(supervisor, unsaved, stored, bootId);
        gather(now);
        boots.resume(stored.boots(), now);
    }

    /** Starts the services that should run after a reboot or a halt. Does nothing the second time. */
    void boot(MonotonicTime now) {
        if (boots.isAwaited()) {
            unsaved.bootedIn(bootId);
            boots.beginAwaited(now);
            supervisor.boot(now);
            gather(now);
        }
    }

    Supervisor supervisor() {
        return supervisor;
    }

    LaunchAdmission admission() {
        return admission;
    }

    AgentVault vault() {
        return vault;
    }

    Assignments assignments() {
        return assignments;
    }

    OwnerTable owners() {
        return store.owners();
    }

    AllocationStatusQueue statusQueue() {
        return statusQueue;
    }

    /** Stores updates from this node's fleet, together with the rest of {@code intent}. */
    void store(Map<String, Optional<String>> changes, WriteBatch intent) {
        intent.putAll(changes);
        stateWriter.saveIntent(intent);
        assignments.stored(changes);
        goalsChanged = true;
    }

    /** Records an event for the fleet, if the instance is one of the fleet's. */
    void announceSession(InstanceId id, String message) {
        if (assignments.find(id).isPresent()) {
            unsaved.add(Event.about(id, Instant.now(), Event.Type.EXEC, message));
            statusQueue.changed(id);
        }
    }

    AgentCounters counters() {
        return counters;
    }

    Stream<Goal> goals() {
        return goalsOf(supervisor);
    }

    static Stream<Goal> goalsOf(Supervisor supervisor) {
        return supervisor.projects().stream().flatMap(project -> supervisor.goals(project).stream());
    }

    /** Adds an alert that lasts as long as this agent runs. */
    void alert(String message) {
        lastingAlerts.add(message);
    }

    /** Records an event about the agent itself. */
    void announce(Event.Type type, String message) {
        unsaved.add(Event.about(null, 0, Instant.now(), type, message));
    }

    void announce(ServiceId service, Event.Type type, String message) {
        unsaved.add(Event.about(service, Instant.now(), type, message));
    }

    void imagesCleanedUp(List<String> evictions) {
        evictions.forEach(eviction -> announce(Event.Type.IMAGE_EVICTED, eviction));
        watchDisks();
    }

    List<DiskSpaceMonitor.Reading> watchDisks() {
        return disks.read(this::announce);
    }

    /** Writes the store again if its files were deleted or replaced. */
    void checkStore() {
        store.guard().ifPresent(StoreGuard::check);
    }

    Optional<StoreGuard> storeGuard() {
        return store.guard();
    }

    EventTable events() {
        return store.events();
    }

    /** Completes after the next write to the store. */
    Future<Boolean> nextSave() {
        return stateWriter.next();
    }

    List<String> alerts() {
        List<String> alerts = new ArrayList<>(lastingAlerts);
        checkStore();
        store.guard().flatMap(StoreGuard::alert).ifPresent(alerts::add);
        stateWriter.alert().ifPresent(alerts::add);
        alerts.addAll(UnmanagedAlerts.of(supervisor, assignments));
        watchDisks().stream()
                .filter(DiskSpaceMonitor.Reading::low)
                .map(DiskSpaceMonitor.Reading::alert)
                .forEach(alerts::add);
        boots.alert().ifPresent(alerts::add);
        return alerts;
    }

    void on(RunEvent report, MonotonicTime now) {
        counters.see(report);
        supervisor.on(report, now);
        gather(now);
    }

    /** Stores a request's goals together with the rest of {@code intent}, and only then acts on them. */
    void carryOut(List<PlannedChange> changes, WriteBatch intent, MonotonicTime now) {
        Map<String, Plan> plans = new TreeMap<>();
        changes.forEach(change -> plans.put(change.project(), change.plan()));
        List<String> taken = changes.stream()
                .filter(change -> !change.plan().goals().isEmpty() && assignments.ownsProject(change.project()))
                .map(PlannedChange::project)
                .toList();
        taken.forEach(assignments::refuseIfOwned);
        adopt(plans, Assignments.owning(taken, List.of(), false), intent, now);
    }

    /** Stores and applies goals that come from a fleet. No local request waits for them. */
    void follow(String project, List<Goal> goals, MonotonicTime now) {
        adopt(Map.of(project, new Plan(goals, List.of())), Map.of(), new WriteBatch(), now);
    }

    /** Applies a fleet's orders to instances that have no goal here. */
    void endUnmanaged(String project, List<InstanceId> stopped, List<InstanceId> removed, MonotonicTime now) {
        supervisor.endUnmanaged(project, stopped, removed, now);
        gather(now);
    }

    /** Forgets the fleet's assignments and their goals, and leaves their instances unmanaged. */
    void abandonAssignments(MonotonicTime now) {
        List<ServiceId> services =
                goals().filter(goal -> goal.allocated() != null).map(Goal::id).toList();
        WriteBatch intent = new WriteBatch();
        services.forEach(intent::forget);
        store(assignments.changesForStartingOver(), intent);
        supervisor.abandon(services, now);
        gather(now);
    }

    private void adopt(
            Map<String, Plan> plans, Map<String, Optional<String>> ownership, WriteBatch intent, MonotonicTime now) {
        if (halted) {
            throw new RefusedException(
                    ErrorCode.UNAVAILABLE, "The agent is stopping all services. Try again once it has exited.");
        }
        plans.values().forEach(plan -> plan.goals().forEach(intent::put));
        if (boots.isAwaited()) {
            intent.bootedIn(bootId);
        }
        store(ownership, intent);
        plans.forEach((project, plan) -> apply(project, plan, now));
        boot(now);
    }

    private void apply(String project, Plan plan, MonotonicTime now) {
        boolean wasWanted = boots.isWanted(project);
        supervisor.apply(project, plan, now);
        if (!plan.goals().isEmpty()) {
            admission.resize(project, supervisor);
        }
        boolean rises = !wasWanted && boots.isWanted(project);
        if (rises) {
            boots.announce(project, "on request");
        }
        gather(now);
        if (rises) {
            boots.follow(project, 0, now);
        }
    }

    PendingChange halt(MonotonicTime now) {
        // Stopping goes ahead on a full disk too: it is how a host shuts down.
        unsaved.bootedIn("");
        boots.callOff();
        halted = true;
        supervisor.halt(now);
        gather(now);
        return follow(
                supervisor.projects().stream()
                        .flatMap(project -> supervisor.views(project).stream())
                        .toList(),
                now);
    }

    void unfollow(PendingChange operation) {
        operations.remove(operation);
    }

    MonotonicTime nextAlarm() {
        return supervisor.nextAlarm().orEarlier(stateWriter.retryAt()).orEarlier(boots.nextAlarm());
    }

    /** Ends a turn of the loop: makes the decisions that are due, stores everything, and then starts the effects. */
    void finishTurn(MonotonicTime now) {
        supervisor.wake(now);
        gather(now);
        boots.wake(now);
        stateWriter.saveIfDue(now);
        outbox.send(unsaved.isEmpty() || halted);
        statusQueue.endTurn();
        dropUnusedSecrets();
        counters.countTurn();
    }

    void recheck(MonotonicTime now) {
        watchDisks();
        supervisor.recheck(now);
        gather(now);
    }

    /**
     * Deletes secret versions that no goal uses. It waits until no request is pending, since one may have to redact a
     * log.
     */
    private void dropUnusedSecrets() {
        if (goalsChanged && unsaved.isEmpty() && operations.isEmpty()) {
            goalsChanged = false;
            if (supervisor.unmanaged().isEmpty()) { // the versions that unmanaged runs use are unknown
                vault.dropUnused(() -> Stream.concat(goals().flatMap(Goal::specs), assignments.specs()), store);
            }
        }
    }

    private void gather(MonotonicTime now) {
        SupervisorOutput changes = supervisor.takeChanges();
        changes.views().forEach(admission::see);
        changes.goals().forEach(goal -> outbox.noteStepOf(goal.id()));
        changes.effects().forEach(effect -> outbox.add(effect, effects.prepare(effect, this)));
        counters.see(changes, now);
        goalsChanged |= !changes.goals().isEmpty() || !changes.forgotten().isEmpty();
        changes.goals().forEach(unsaved::put);
        changes.memories().forEach(unsaved::put);
        changes.forgotten().forEach(unsaved::forget);
        changes.notices().forEach(this::tell);
        for (InstanceView view : changes.views()) {
            effects.see(view);
            statusQueue.see(view, supervisor);
            operations.forEach(operation -> operation.see(view, now));
            boots.see(view, now);
        }
    }

    private void tell(LifecycleEvent notice) {
        unsaved.add(NoticeFormatter.event(notice, Instant.now()));
        if (notice instanceof LifecycleEvent.Removed(InstanceId id)) {
            unsaved.forget(id);
        }
    }

    /** The loop updates the result until {@link #unfollow} is called. */
    PendingChange follow(List<InstanceView> views, MonotonicTime now) {
        PendingChange operation = new PendingChange(views, now);
        operations.add(operation);
        return operation;
    }
}
