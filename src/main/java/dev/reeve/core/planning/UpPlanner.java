package dev.reeve.core.planning;

import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Rollout;
import dev.reeve.core.lifecycle.Run;
import dev.reeve.core.lifecycle.UnmanagedService;
import dev.reeve.manifest.keys.ServiceKeys;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Plans an {@code up}, which makes a project's goals match its manifest.
 *
 * @param owner the path of the manifest
 */
record UpPlanner(PlanBuilder builder, String project, String owner) {
    Plan plan(List<ServiceSpec> specs, Predicate<String> stays) {
        List<Goal> existing = builder.goals();
        existing.forEach(goal -> builder.put(goal.with(owner, goal.spec())));
        specs.forEach(this::update);
        Set<String> replaced = existing.stream()
                .map(goal -> goal.spec().name())
                .filter(builder::isRevised)
                .collect(Collectors.toSet());
        passEnvironmentToWaitingDependents(specs);
        builder.restartDependents(goal -> builder.replacing(goal, goal));
        builder.present().stream()
                .filter(stays.negate())
                .forEach(name -> builder.setNotable(
                        builder.goal(name).with(Goal.Desire.REMOVED), Plan.Action.REMOVE, "no longer in the manifest"));
        rerunJobs(specs, replaced);
        return builder.build();
    }

    /** Adopts, creates, replaces or updates one service. */
    private void update(ServiceSpec spec) {
        UnmanagedService found = builder.unmanaged().remove(spec.name());
        if (found != null) {
            UnmanagedService.Adoption adoption = found.adopt(owner, spec);
            builder.set(
                    adoption.goal(), adoption.step().action(), adoption.step().reason());
            return;
        }
        Goal old = builder.services().contains(spec.name()) ? builder.goal(spec.name()) : null;
        if (old == null || old.desire() == Goal.Desire.REMOVED) {
            long revision = old == null ? firstRevision(spec.name()) : old.lastRevision() + 1;
            builder.set(
                    new Goal(project, owner, spec, Goal.Desire.RUNNING, revision, 0, revision, null),
                    Plan.Action.CREATE,
                    "new");
            return;
        }
        // Forget a rolled-back update: the manifest either matches what runs again, or brings a new update.
        boolean undone = old.rollout() != null && old.rollout().stage() == Rollout.Stage.UNDONE;
        Goal goal = (undone ? old.withRollout(null) : old).with(owner, spec);
        builder.put(goal);
        List<String> changed = spec.changesSince(old.spec());
        if (!changed.isEmpty()) {
            builder.setNotable(
                    builder.replacing(old, goal),
                    PlanBuilder.discardsLayer(old.spec(), spec)
                            ? Plan.Action.RECREATE
                            : builder.isActive(spec.name()) ? Plan.Action.RESTART : Plan.Action.START,
                    "changed: " + Values.listAbbreviated(changed));
            return;
        }
        builder.ensureRunning(spec.name());
        if (builder.action(spec.name()) == Plan.Action.KEEP && hasStarted(spec.name())) {
            // A running service keeps its PATH, so that another shell's cannot break its next restart. One that has
            // not started yet is started by this command, and takes the command's PATH.
            builder.put(goal.with(owner, spec.withInherited(old.spec().process().inherited())));
        }
        List<String> adjusted = ServiceKeys.liveChanges(old.spec(), spec);
        if (!adjusted.isEmpty() && builder.action(spec.name()) == Plan.Action.KEEP) {
            builder.setNotable(
                    builder.goal(spec.name()),
                    Plan.Action.UPDATE,
                    "changed without a restart: " + Values.listAbbreviated(adjusted));
        }
    }

    /** Returns a revision above that of any unmanaged run that is still being removed. */
    private long firstRevision(String name) {
        return 1
                + builder.viewsOf(name).stream()
                        .flatMap(view -> Stream.ofNullable(view.run()))
                        .mapToLong(Run::revision)
                        .max()
                        .orElse(0);
    }

    private boolean hasStarted(String name) {
        return builder.viewsOf(name).stream()
                .anyMatch(view -> view.state().isActive() || view.state() == InstanceState.COMPLETED);
    }

    /**
     * A service that is only waiting for one that this command starts is in effect started by the command too. It
     * therefore inherits the command's environment, even if it was not named.
     */
    private void passEnvironmentToWaitingDependents(List<ServiceSpec> specs) {
        ServiceSpec process =
                specs.stream().filter(spec -> !spec.usesImage()).findFirst().orElse(null);
        if (process == null) {
            return;
        }
        Set<String> starting = builder.steps().stream()
                .filter(step -> Set.of(Plan.Action.CREATE, Plan.Action.START, Plan.Action.RESTART, Plan.Action.RECREATE)
                        .contains(step.action()))
                .map(Plan.Step::service)
                .collect(Collectors.toCollection(HashSet::new));
        for (String name : builder.graph().layers().keySet()) {
            Goal goal = builder.goal(name);
            if (goal.desire() == Goal.Desire.RUNNING
                    && builder.viewsOf(name).stream().allMatch(view -> view.state() == InstanceState.WAITING)
                    && goal.spec().dependencyNames().stream().anyMatch(starting::contains)) {
                starting.add(name);
                if (!goal.spec().usesImage()) {
                    builder.put(goal.with(
                            goal.owner(),
                            goal.spec().withInherited(process.process().inherited())));
                }
            }
        }
    }

    /**
     * Reruns jobs that have not changed. This runs after {@link PlanBuilder#restartDependents} because, as in Compose, a
     * rerun restarts no dependent. A job that was not named runs only if a service needs it, since it may be a tool
     * that resets a database.
     */
    private void rerunJobs(List<ServiceSpec> specs, Set<String> replaced) {
        Map<String, ServiceSpec> named = specs.stream().collect(Collectors.toMap(ServiceSpec::name, spec -> spec));
        RerunRules reruns = new RerunRules(named.keySet(), replaced);
        DependencyGraph graph = builder.graph();
        Set<String> needed = graph.closure(builder.services().stream()
                .filter(name -> named.containsKey(name) || isServing(name))
                .toList());
        for (String name : graph.layers().keySet()) {
            Goal goal = builder.goal(name);
            if (goal.desire() == Goal.Desire.RUNNING && needed.contains(name)) {
                reruns.reason(goal.spec(), builder.viewsOf(name))
                        .filter(_ -> !builder.isRevised(name) && !PlanBuilder.isUpdating(goal))
                        .ifPresent(reason ->
                                rerun(goal.with(goal.owner(), named.getOrDefault(name, goal.spec())), reason));
            }
        }
    }

    private boolean isServing(String name) {
        Goal goal = builder.goal(name);
        return goal.desire() == Goal.Desire.RUNNING
                && !goal.spec().policy().job()
                && builder.viewsOf(name).stream()
                        .anyMatch(view -> view.state().isActive() || view.state() == InstanceState.BACKING_OFF);
    }

    private void rerun(Goal job, String reason) {
        String name = job.spec().name();
        Optional<String> holder = builder.goals().stream()
                .filter(other ->
                        other.desire() == Goal.Desire.RUNNING && RerunRules.contendForVolume(job.spec(), other.spec()))
                .map(other -> other.spec().name())
                .filter(other -> !other.equals(name)
                        && builder.isActive(other)
                        && (!builder.isRevised(other) || PlanBuilder.isUpdating(builder.goal(other))))
                .findFirst();
        if (holder.isEmpty()) {
            builder.set(job.revised(), builder.isActive(name) ? Plan.Action.RESTART : Plan.Action.START, reason);
        } else if (!builder.hasStep(name) || builder.action(name) == Plan.Action.KEEP) {
            builder.setNotable(
                    builder.goal(name), Plan.Action.KEEP, "not run again while " + holder.get() + " has its volume");
        }
    }
}
