package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The mutable holder of one instance within its service. It remembers the last state that was published. */
final class InstanceSlot implements InstanceReconciler.Context {
    private enum Management {
        /** The instance follows its service's goal, and is removed if the goal does not include it. */
        MANAGED,
        /** The instance was found without a goal, and is not touched. */
        UNMANAGED,
        /** The instance has no goal, but a command has asked it to stop. Its files stay. */
        UNMANAGED_STOPPING
    }

    private final ServiceNode service;
    private Management management = Management.MANAGED;
    private Instance instance;
    private Set<InstanceCondition> conditions = Set.of();
    private @Nullable InstanceView view;
    private boolean keepsStoredState;

    /** The goals of the dependencies that the instance does not wait for at its first start after a reboot. */
    private List<Goal> excused = List.of();

    MonotonicTime alarm = MonotonicTime.NEVER;

    /** The spec fingerprint of the run that the agent found when it started. */
    String fingerprint = "";

    @Nullable
    StoredInstance stored;

    InstanceSlot(ServiceNode service, Instance instance) {
        this.service = service;
        this.instance = instance;
    }

    ServiceNode service() {
        return service;
    }

    Instance instance() {
        return instance;
    }

    void excuse(List<Goal> dependencies) {
        excused = dependencies;
    }

    /** Stops storing changes, so that the next agent finds the current state. */
    void keepStoredState() {
        keepsStoredState = true;
    }

    void set(Instance next) {
        if (next.revision() != instance.revision()
                || (instance.phase() instanceof Phase.Waiting && !(next.phase() instanceof Phase.Waiting))) {
            excused = List.of();
        }
        instance = next;
        recount();
    }

    boolean isUnmanaged() {
        return management != Management.MANAGED;
    }

    /** Returns true if the instance is unmanaged and must not be stopped. */
    boolean isLeftAlone() {
        return management == Management.UNMANAGED && !service.project().isHalted();
    }

    void leaveUnmanaged() {
        management = Management.UNMANAGED;
    }

    void stopUnmanaged() {
        management = isUnmanaged() ? Management.UNMANAGED_STOPPING : management;
    }

    /** Puts the instance under its service's goal. A run that matches the goal starts to be health-checked. */
    void manage(MonotonicTime now) {
        management = Management.MANAGED;
        Goal goal = goal();
        if (goal != null && instance.hasRevisionOf(goal) && instance.phase() instanceof Phase.Started started) {
            instance = instance.withPhase(new Phase.Started(
                    started.run(), HealthState.begin(goal.spec().healthCheck(), false, now)));
        }
    }

    void recount() {
        Set<InstanceCondition> now = isLeftAlone() ? Set.of() : InstanceCondition.of(instance, goal());
        service.count(conditions, now);
        conditions = now;
    }

    @Override
    public @Nullable Goal goal() {
        Goal goal = service.goal();
        return goal != null
                        && service.isWanted()
                        && goal.hasReplica(replica())
                        && !goal.hasOrder(replica(), DesiredState.STOP)
                ? service.goalAt(replica(), goal.revisionOf(replica()))
                : null;
    }

    /** See {@link Supervisor#specOf}. */
    Optional<ServiceSpec> spec() {
        Goal goal = service.goal();
        if (goal == null) {
            return Optional.empty();
        }
        long revision =
                instance.phase() instanceof Phase.Active active ? active.run().revision() : goal.revisionOf(replica());
        return Optional.ofNullable(service.goalAt(replica(), revision)).map(Goal::spec);
    }

    /** See {@link Supervisor#running}. */
    Optional<Effect.Launch> running() {
        Goal goal = goal();
        return goal != null
                        && instance.hasRevisionOf(goal)
                        && instance.phase() instanceof Phase.Started(Run run, HealthState _)
                ? Optional.of(new Effect.Launch(instance.id(), run.number(), run.revision(), goal.spec()))
                : Optional.empty();
    }

    InstanceView view() {
        return requireNonNull(view);
    }

    /** Adds the changes since the last call to the output. */
    void publish(SupervisorOutput changes) {
        InstanceView view = InstanceView.of(this);
        if (!view.equals(this.view)) {
            this.view = view;
            changes.views().add(view);
        }
        if (view.progress() == InstanceView.Progress.GONE) {
            changes.events().add(new LifecycleEvent.Removed(view.id()));
            return;
        }
        StoredInstance last = stored;
        StoredInstance memory = StoredInstance.of(instance, view);
        if (last == null || last.state() != memory.state()) {
            changes.events().add(new LifecycleEvent.StateChanged(view));
        }
        if (memory.health() != (last == null ? Health.NONE : last.health()) && memory.health() != Health.NONE) {
            changes.events().add(new LifecycleEvent.HealthChanged(view));
        }
        if (!memory.equals(last)) {
            stored = memory;
            if (!keepsStoredState) {
                changes.instances().add(memory);
            }
        }
    }

    int replica() {
        return instance.id().replica();
    }

    boolean isReady() {
        return conditions.contains(InstanceCondition.READY);
    }

    /** Returns true if the instance is on an earlier revision, waiting for its turn in a rollout. */
    boolean isBehind() {
        Goal goal = service.goal();
        return goal != null && goal.revisionOf(replica()) != goal.revision();
    }

    @Override
    public boolean isKept() {
        Goal goal = service.goal();
        return isUnmanaged() || (goal != null && goal.hasReplica(replica()));
    }

    private boolean isHeldByFleet() {
        Goal goal = service.goal();
        return goal != null && goal.hasOrder(replica(), DesiredState.HOLD);
    }

    @Override
    public boolean mayStart() {
        return unmetDependencies().findAny().isEmpty()
                && !waitsForDependents()
                && !waitsForRemovals()
                && awaitedUpdate().isEmpty()
                && !service.project().isHeld()
                && !isHeldByFleet();
    }

    @Override
    public boolean hasUnreadyDependency() {
        Goal goal = service.goal();
        return (goal != null && goal.hasUnreadyDependencyInFleet(replica())) || service.hasUnreadyDependency();
    }

    @Override
    public Duration restartDelay() {
        Goal goal = service.goal();
        return goal == null ? Duration.ZERO : goal.restartDelayInFleet(replica());
    }

    @Override
    public boolean mayStop() {
        return !isLeftAlone() && !service.hasLeavingDependents();
    }

    /**
     * Returns the dependencies that block a start. An instance that is restarting after a crash does not wait for a job
     * with {@code rerun: up}, because a failed rerun would block it for ever.
     */
    private Stream<Dependency> unmetDependencies() {
        boolean crashed = instance.history().streak() > 0;
        return service.unmetDependencies()
                .filter(dependency -> !service.isExcused(dependency, excused))
                .filter(dependency -> !(crashed && service.isJobOfEachUp(dependency)));
    }

    /** A job waits for the old version of its dependents to stop. They may also be using its volume. */
    private boolean waitsForDependents() {
        Goal goal = goal();
        return goal != null && goal.spec().policy().job() && service.hasLeavingDependents();
    }

    /**
     * A start waits for removed services to stop, because a renamed service needs its port back. A restart after a
     * crash does not wait.
     */
    private boolean waitsForRemovals() {
        return instance.history().streak() == 0 && service.project().isRemovingServices();
    }

    /** A start waits for a dependency's update to finish. A restart after a crash does not wait. */
    private Optional<String> awaitedUpdate() {
        return instance.history().streak() == 0 ? service.updatingDependency() : Optional.empty();
    }

    boolean hasUnsatisfiableDependency() {
        return unmetDependencies().anyMatch(service::cannotBeMet);
    }

    String waitReason() {
        return unmetDependencies()
                .limit(3)
                .map(service::describeWait)
                .reduce((some, another) -> some + ", " + another)
                .or(() -> awaitedUpdate().map(name -> name + " to be updated"))
                .or(() -> Optional.of("its dependencies").filter(_ -> isHeldByFleet()))
                .or(() -> Optional.of("its dependents to stop").filter(_ -> waitsForDependents()))
                .map(waits -> "waiting for " + waits)
                .orElse(service.project().isHeld() ? "waiting to be booted" : "waiting for removed services to stop");
    }
}
