package dev.reeve.core.lifecycle;

import dev.reeve.manifest.spec.Dependency;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A service among its neighbours. It keeps counts, so that a change costs only as much as the edges that it touches. */
final class ServiceNode {
    private final ServiceId id;
    private final ProjectGraph project;
    private final SortedMap<Integer, InstanceSlot> slots = new TreeMap<>();
    private final int[] counts = new int[InstanceCondition.values().length];
    private final List<ServiceNode> dependents = new ArrayList<>();
    private final Map<Long, Goal> versions = new HashMap<>();
    private int replicas;
    private int leavingDependents;
    private boolean leaving;
    private boolean awaitsDependencies;
    private Set<InstanceCondition> shared = Set.of();

    /** Null for a run that was found with no goal. */
    private @Nullable Goal goal;

    ServiceNode(ServiceId id, ProjectGraph project) {
        this.id = id;
        this.project = project;
    }

    ServiceId id() {
        return id;
    }

    ProjectGraph project() {
        return project;
    }

    @Nullable
    Goal goal() {
        return goal;
    }

    void aim(Goal next) {
        goal = next;
        versions.clear();
        replicas = (int) next.replicas()
                .filter(replica -> !next.orders(replica, DesiredState.STOP))
                .count();
    }

    void dropGoal() {
        goal = null;
        versions.clear();
        replicas = 0;
    }

    /** Its goal for a replica's runs of one revision, which in a rollout need not be the latest. */
    @Nullable
    Goal goalAt(int replica, long revision) {
        if (goal == null || goal.rollout() == null) {
            return goal == null ? null : goal.of(replica);
        }
        return versions.computeIfAbsent(revision, goal::at);
    }

    boolean isUpdating() {
        return isWanted()
                && goal != null
                && goal.rollout() != null
                && goal.rollout().isMoving();
    }

    /** The first of its dependencies that is being updated. */
    Optional<String> updatingDependency() {
        return declaredDependencies()
                .filter(dependency -> traitsOf(dependency).contains(InstanceCondition.UPDATING))
                .map(Dependency::service)
                .findFirst();
    }

    boolean dependenciesAllowUpdate() {
        return unmetDependencies().findAny().isEmpty() && updatingDependency().isEmpty();
    }

    Collection<InstanceSlot> slots() {
        return slots.values();
    }

    @Nullable
    InstanceSlot slot(int replica) {
        return slots.get(replica);
    }

    InstanceSlot add(Instance instance) {
        InstanceSlot slot = new InstanceSlot(this, instance);
        slots.put(instance.id().replica(), slot);
        return slot;
    }

    void remove(InstanceSlot slot) {
        slots.remove(slot.instance().id().replica());
    }

    boolean isRemoved() {
        return goal == null ? !hasUnmanaged() : goal.desire() == Goal.Desire.REMOVED;
    }

    boolean hasUnmanaged() {
        return slots.values().stream().anyMatch(InstanceSlot::isUnmanaged);
    }

    /** Call if it {@link #hasUnmanaged}. */
    UnmanagedService unmanaged() {
        return new UnmanagedService(
                id,
                slots.values().stream()
                        .filter(slot -> slot.isLeftAlone() && slot.instance().phase() instanceof Phase.Started)
                        .map(slot ->
                                new UnmanagedService.Replica(slot.instance().revision(), slot.fingerprint))
                        .toList(),
                slots.values().stream()
                        .mapToLong(slot -> slot.instance().revision())
                        .max()
                        .orElse(0));
    }

    /** Nothing tells how well an unmanaged service does. While it runs, its dependents may restart. */
    private boolean runsUnmanaged() {
        return goal == null
                && slots.values().stream()
                        .anyMatch(slot -> slot.isLeftAlone() && slot.instance().phase() instanceof Phase.Started);
    }

    boolean isWanted() {
        return goal != null && goal.desire() == Goal.Desire.RUNNING && !project.isHalted();
    }

    @SuppressWarnings("EnumOrdinal") // an index that never leaves this class
    void count(Set<InstanceCondition> before, Set<InstanceCondition> after) {
        before.forEach(condition -> counts[condition.ordinal()]--);
        after.forEach(condition -> counts[condition.ordinal()]++);
    }

    @SuppressWarnings("EnumOrdinal")
    int count(InstanceCondition condition) {
        return counts[condition.ordinal()];
    }

    /** Forgets all that was derived from edges, and fills the service's slots, ready for {@link #link}. */
    void reset() {
        dependents.clear();
        leavingDependents = 0;
        leaving = false;
        if (goal != null) {
            goal.replicas()
                    .filter(replica -> !slots.containsKey(replica))
                    .forEach(replica -> add(Instance.fresh(id.replica(replica))));
        }
        slots.values().forEach(InstanceSlot::recount);
    }

    void link() {
        dependencies().forEach(dependency -> dependency.dependents.add(this));
    }

    /** Passes on what has changed about this service, and names the neighbours that it may concern. */
    void spread(Consumer<ServiceNode> concerned) {
        Set<InstanceCondition> now = EnumSet.noneOf(InstanceCondition.class);
        for (InstanceCondition condition : List.of(
                InstanceCondition.STARTED,
                InstanceCondition.READY,
                InstanceCondition.HEALTHY,
                InstanceCondition.COMPLETED)) {
            if (isWanted() && count(condition) == replicas) {
                now.add(condition);
            }
        }
        if (runsUnmanaged()) {
            now.addAll(List.of(InstanceCondition.STARTED, InstanceCondition.READY, InstanceCondition.HEALTHY));
        } else if (!isWanted() || count(InstanceCondition.TROUBLED) > 0) {
            now.add(InstanceCondition.TROUBLED);
        }
        if (isUpdating()) {
            now.add(InstanceCondition.UPDATING);
        }
        awaitsDependencies =
                awaitsDependencies && isWanted() && unmetDependencies().anyMatch(this::isOnItsWay);
        if (awaitsDependencies) {
            now.clear();
        }
        if (!now.equals(shared)) {
            shared = now;
            dependents.forEach(concerned);
        }
        spreadLeaving(concerned);
    }

    /** Goes through services that have no processes, such as a finished job between a server and its database. */
    private void spreadLeaving(Consumer<ServiceNode> concerned) {
        boolean now = count(InstanceCondition.LEAVING) > 0 || leavingDependents > 0;
        if (now != leaving) {
            leaving = now;
            dependencies().forEach(dependency -> {
                dependency.leavingDependents += now ? 1 : -1;
                dependency.spreadLeaving(concerned);
                if (!dependency.hasLeavingDependents()) {
                    concerned.accept(dependency);
                }
            });
        }
    }

    /** For a job that a boot does not run. The order of starting still passes through it, from a database to its server. */
    void awaitDependencies() {
        awaitsDependencies = true;
    }

    private boolean isOnItsWay(Dependency dependency) {
        Set<InstanceCondition> traits = traitsOf(dependency);
        return !traits.contains(InstanceCondition.TROUBLED) && !traits.contains(InstanceCondition.COMPLETED);
    }

    /** Whether the dependency still has one of these goals, and its own dependencies have had their turn. */
    boolean isExcused(Dependency dependency, List<Goal> excused) {
        ServiceNode node = project.find(dependency.service());
        return node != null && node.goal != null && !node.awaitsDependencies && excused.contains(node.goal);
    }

    /** Whether the dependency is a wanted job with {@code rerun: up}, which no boot is holding for its own dependencies. */
    boolean isJobOfEachUp(Dependency dependency) {
        ServiceNode node = project.find(dependency.service());
        return node != null
                && node.goal != null
                && node.isWanted()
                && !node.awaitsDependencies
                && node.goal.spec().policy().job()
                && node.goal.spec().policy().restart().rerunsAtUp();
    }

    boolean hasLeavingDependents() {
        return leavingDependents > 0;
    }

    Stream<Dependency> unmetDependencies() {
        return declaredDependencies().filter(dependency -> {
            Set<InstanceCondition> traits = traitsOf(dependency);
            boolean excused = !dependency.required()
                    && (traits.contains(InstanceCondition.TROUBLED) || traits.contains(InstanceCondition.COMPLETED));
            return !excused && !traits.contains(InstanceCondition.neededFor(conditionOf(dependency)));
        });
    }

    /**
     * Whether anything that it depends on, directly or not, could be the cause of its ill health. One failed probe is
     * enough, since a dependency's check may be slower to give a verdict than its own.
     */
    boolean hasUnreadyDependency() {
        return hasUnreadyDependency(_ -> false);
    }

    /** The same, where the services that {@code doubtful} accepts count as not ready. */
    boolean hasUnreadyDependency(Predicate<ServiceNode> doubtful) {
        Set<ServiceNode> seen = new HashSet<>();
        Deque<ServiceNode> pending = new ArrayDeque<>(List.of(this));
        while (!pending.isEmpty()) {
            for (Dependency dependency : pending.remove().declaredDependencies().toList()) {
                ServiceNode node = project.find(dependency.service());
                if (node == null || node.runsUnmanaged() || (!dependency.required() && !node.isWanted())) {
                    continue;
                }
                if (!node.isWanted()
                        || node.count(InstanceCondition.READY) < node.replicas
                        || node.count(InstanceCondition.FAILING) > 0
                        || doubtful.test(node)) {
                    return true;
                }
                if (seen.add(node)) {
                    pending.add(node);
                }
            }
        }
        return unmetDependencies().findAny().isPresent();
    }

    /** A job is ready once it has completed. */
    private Dependency.Condition conditionOf(Dependency dependency) {
        ServiceNode node = project.find(dependency.service());
        boolean isJob =
                node != null && node.goal != null && node.goal.spec().policy().job();
        return isJob && dependency.condition() == Dependency.Condition.SERVICE_READY
                ? Dependency.Condition.SERVICE_COMPLETED_SUCCESSFULLY
                : dependency.condition();
    }

    /** Whether an unmet dependency has come to rest. */
    boolean cannotBeMet(Dependency dependency) {
        ServiceNode node = project.find(dependency.service());
        return node == null || !node.isWanted() || node.shared.contains(InstanceCondition.COMPLETED);
    }

    String describeWait(Dependency dependency) {
        ServiceNode node = project.find(dependency.service());
        if (node != null && node.awaitsDependencies) {
            return "the dependencies of " + dependency.service();
        }
        String aim = switch (conditionOf(dependency)) {
            case SERVICE_READY -> " to be ready";
            case SERVICE_STARTED -> " to start";
            case SERVICE_HEALTHY -> " to be healthy";
            case SERVICE_COMPLETED_SUCCESSFULLY -> " to complete";
        };
        String rest =
                traitsOf(dependency).contains(InstanceCondition.COMPLETED) ? " (it has exited)" : " (it is stopped)";
        return dependency.service() + aim + (cannotBeMet(dependency) ? rest : "");
    }

    private Set<InstanceCondition> traitsOf(Dependency dependency) {
        ServiceNode node = project.find(dependency.service());
        return node == null ? Set.of(InstanceCondition.TROUBLED) : node.shared;
    }

    private Stream<Dependency> declaredDependencies() {
        return goal == null ? Stream.empty() : goal.spec().policy().dependsOn().stream();
    }

    private Stream<ServiceNode> dependencies() {
        return declaredDependencies().flatMap(dependency -> Stream.ofNullable(project.find(dependency.service())));
    }
}
