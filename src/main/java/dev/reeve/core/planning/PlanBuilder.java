package dev.reeve.core.planning;

import static java.util.Objects.requireNonNull;

import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Rollout;
import dev.reeve.core.lifecycle.UnmanagedService;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A working copy of one project's goals, in which a command records its changes and the steps that describe them. */
final class PlanBuilder {
    private final Map<String, Goal> before = new LinkedHashMap<>();
    private final Map<String, Goal> goals = new LinkedHashMap<>();
    private final Map<String, List<InstanceView>> views;
    private final Map<String, Plan.Step> steps = new HashMap<>();
    private final Map<String, UnmanagedService> unmanaged = new TreeMap<>();

    PlanBuilder(List<Goal> current, List<InstanceView> instances) {
        current.forEach(goal -> before.put(goal.spec().name(), goal));
        goals.putAll(before);
        views = instances.stream()
                .collect(Collectors.groupingBy(view -> view.id().name()));
    }

    Set<String> services() {
        return goals.keySet();
    }

    List<Goal> goals() {
        return List.copyOf(goals.values());
    }

    /** Returns the mutable map of the services that have no goal, by name. */
    Map<String, UnmanagedService> unmanaged() {
        return unmanaged;
    }

    Collection<Plan.Step> steps() {
        return steps.values();
    }

    boolean hasStep(String name) {
        return steps.containsKey(name);
    }

    /** Changes a goal without recording a step. */
    void put(Goal goal) {
        goals.put(goal.spec().name(), goal);
    }

    void addStep(Plan.Step step) {
        steps.put(step.service(), step);
    }

    /** Returns the services that have a step, and all their dependencies. */
    Set<String> plannedWithDependencies() {
        return graph().closure(Set.copyOf(steps.keySet()));
    }

    /** Starts or retries a service unless it is already running, and records the step. */
    void ensureRunning(String name) {
        Goal goal = goal(name);
        if (goal.desire() == Goal.Desire.STOPPED) {
            set(goal.retried(), Plan.Action.START, "is stopped");
        } else if (goal.rollout() != null && goal.rollout().paused()) {
            boolean discards = goal.specs().anyMatch(earlier -> discardsLayer(earlier, goal.spec()));
            set(goal.retried(), discards ? Plan.Action.RECREATE : Plan.Action.RESTART, "its update was paused");
        } else if (viewsOf(name).stream().anyMatch(PlanBuilder::needsNewAttempt)) {
            set(goal.retried(), Plan.Action.START, "has failed");
        } else if (goal.spec().servesOthers()
                && viewsOf(name).stream().anyMatch(view -> view.state() == InstanceState.COMPLETED)) {
            set(goal.retried(), Plan.Action.START, "has exited");
        } else {
            set(goal, Plan.Action.KEEP, "unchanged");
        }
    }

    private static boolean needsNewAttempt(InstanceView view) {
        boolean stuck = view.progress() == InstanceView.Progress.STUCK && view.state() != InstanceState.WAITING;
        return stuck || view.state() == InstanceState.BACKING_OFF || view.state() == InstanceState.STOPPING;
    }

    /** Restarts the dependents that have {@code restart: true} on a restarted service, transitively. */
    void restartDependents(UnaryOperator<Goal> restart) {
        for (String name : graph().layers().keySet()) {
            Goal goal = goal(name);
            if (goal.desire() == Goal.Desire.RUNNING && !isRevised(name)) {
                goal.spec().policy().dependsOn().stream()
                        .filter(dependency -> dependency.restart()
                                && before.containsKey(dependency.service())
                                && isRevised(dependency.service())
                                && goal(dependency.service()).spec().policy().replicas() > 0)
                        .findFirst()
                        .ifPresent(dependency ->
                                set(restart.apply(goal), Plan.Action.RESTART, "follows " + dependency.service()));
            }
        }
    }

    /** Returns the goal that replaces a service's runs, by a rolling update where that applies. */
    Goal replacing(Goal old, Goal next) {
        Map<Integer, Long> running = new TreeMap<>();
        for (InstanceView view : viewsOf(old.spec().name())) {
            int replica = view.id().replica();
            if (view.state() == InstanceState.RUNNING
                    && view.wanted()
                    && requireNonNull(view.run()).revision() == old.revisionOf(replica)) {
                running.put(replica, old.revisionOf(replica));
            }
        }
        return Rollout.replace(old, next, running);
    }

    /** Returns true if a change discards the writable layer, which survives only restarts and new secret versions. */
    static boolean discardsLayer(ServiceSpec old, ServiceSpec next) {
        return old.usesImage()
                && next.changesSince(old).stream().anyMatch(key -> !key.startsWith(ServiceSpec.SECRET_VERSION));
    }

    /** Returns true if the command has created the service or given it a new revision. */
    boolean isRevised(String name) {
        Goal old = before.get(name);
        return old == null || old.revision() != goal(name).revision();
    }

    static boolean isUpdating(Goal goal) {
        return goal.rollout() != null && goal.rollout().stage() != Rollout.Stage.UNDONE;
    }

    void set(Goal goal, Plan.Action action, String reason) {
        put(goal);
        addStep(new Plan.Step(goal.spec().name(), action, reason));
    }

    void setNotable(Goal goal, Plan.Action action, String reason) {
        put(goal);
        addStep(new Plan.Step(goal.spec().name(), action, reason, true));
    }

    /** Returns the changed goals, and the steps in dependency order. */
    Plan build() {
        List<Goal> changed = goals.values().stream()
                .filter(goal -> !goal.equals(before.get(goal.spec().name())))
                .toList();
        return new Plan(
                changed,
                Stream.concat(graph().layers().keySet().stream(), unmanaged.keySet().stream())
                        .flatMap(name -> Stream.ofNullable(steps.get(name)))
                        .toList());
    }

    /** Returns the services that have a goal and are not being removed. */
    Set<String> present() {
        return goals.values().stream()
                .filter(goal -> goal.desire() != Goal.Desire.REMOVED)
                .map(goal -> goal.spec().name())
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    DependencyGraph graph() {
        return DependencyGraph.of(goals.values().stream().map(Goal::spec).toList());
    }

    Goal goal(String name) {
        return requireNonNull(goals.get(name));
    }

    Plan.Action action(String name) {
        return requireNonNull(steps.get(name)).action();
    }

    List<InstanceView> viewsOf(String name) {
        return views.getOrDefault(name, List.of());
    }

    boolean isActive(String name) {
        return viewsOf(name).stream().anyMatch(view -> view.state().isActive());
    }
}
