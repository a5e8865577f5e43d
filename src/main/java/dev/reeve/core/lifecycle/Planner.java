package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.keys.ServiceKeys;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Turns one command about a project into a change of its goals. */
public final class Planner {
    private final String project;
    private final Map<String, Goal> before = new LinkedHashMap<>();
    private final Map<String, Goal> goals = new LinkedHashMap<>();
    private final Map<String, List<InstanceView>> views;
    private final Map<String, Plan.Step> steps = new HashMap<>();
    private final Map<String, UnmanagedService> unmanaged = new TreeMap<>();

    public Planner(Supervisor supervisor, String project) {
        this(project, supervisor.goals(project), supervisor.views(project));
        supervisor.unmanaged(project).stream()
                .filter(service -> !goals.containsKey(service.id().name()))
                .forEach(service -> unmanaged.put(service.id().name(), service));
    }

    public Planner(String project, List<Goal> current, List<InstanceView> instances) {
        this.project = project;
        current.forEach(goal -> before.put(goal.spec().name(), goal));
        goals.putAll(before);
        views = instances.stream()
                .collect(Collectors.groupingBy(view -> view.id().name()));
    }

    /** Makes the project match {@code specs}, and removes the services for which {@code stays} is false. */
    public Plan up(String owner, List<ServiceSpec> specs, Predicate<String> stays) {
        goals.replaceAll((_, goal) -> goal.with(owner, goal.spec()));
        specs.forEach(spec -> update(owner, spec));
        Set<String> replaced = before.keySet().stream().filter(this::isRevised).collect(Collectors.toSet());
        passEnvironmentToWaitingDependents(specs);
        restartFollowers(goal -> replacing(goal, goal));
        present().stream()
                .filter(stays.negate())
                .forEach(name -> setNotable(
                        goal(name).with(Goal.Desire.REMOVED), Plan.Action.REMOVE, "no longer in the manifest"));
        rerunJobs(specs, replaced);
        return plan();
    }

    /**
     * This comes after {@link #restartFollowers}: as in Compose, no dependent follows a job that only runs again. A job
     * that was not asked for runs only for a service that needs it, since it may be a tool that resets a database.
     */
    private void rerunJobs(List<ServiceSpec> specs, Set<String> replaced) {
        Map<String, ServiceSpec> named = specs.stream().collect(Collectors.toMap(ServiceSpec::name, spec -> spec));
        RerunRules reruns = new RerunRules(named.keySet(), replaced);
        DependencyGraph graph = graph();
        Set<String> needed = graph.closure(goals.keySet().stream()
                .filter(name -> named.containsKey(name) || isServing(name))
                .toList());
        for (String name : graph.layers().keySet()) {
            Goal goal = goal(name);
            if (goal.desire() == Goal.Desire.RUNNING && needed.contains(name)) {
                reruns.reason(goal.spec(), viewsOf(name))
                        .filter(_ -> !isRevised(name) && !isUpdating(goal))
                        .ifPresent(reason ->
                                rerun(goal.with(goal.owner(), named.getOrDefault(name, goal.spec())), reason));
            }
        }
    }

    private boolean isServing(String name) {
        Goal goal = goal(name);
        return goal.desire() == Goal.Desire.RUNNING
                && !goal.spec().policy().job()
                && viewsOf(name).stream()
                        .anyMatch(view -> view.state().isActive() || view.state() == InstanceState.BACKING_OFF);
    }

    private static boolean isUpdating(Goal goal) {
        return goal.rollout() != null && goal.rollout().stage() != Rollout.Stage.UNDONE;
    }

    private void rerun(Goal job, String reason) {
        String name = job.spec().name();
        Optional<String> holder = goals.values().stream()
                .filter(other ->
                        other.desire() == Goal.Desire.RUNNING && RerunRules.contendForVolume(job.spec(), other.spec()))
                .map(other -> other.spec().name())
                .filter(other ->
                        !other.equals(name) && isActive(other) && (!isRevised(other) || isUpdating(goal(other))))
                .findFirst();
        if (holder.isEmpty()) {
            set(job.revised(), isActive(name) ? Plan.Action.RESTART : Plan.Action.START, reason);
        } else if (!steps.containsKey(name) || action(name) == Plan.Action.KEEP) {
            setNotable(goal(name), Plan.Action.KEEP, "not run again while " + holder.get() + " has its volume");
        }
    }

    private void update(String owner, ServiceSpec spec) {
        UnmanagedService found = unmanaged.remove(spec.name());
        if (found != null) {
            UnmanagedService.Adoption adoption = found.adopt(owner, spec);
            set(adoption.goal(), adoption.step().action(), adoption.step().reason());
            return;
        }
        Goal old = goals.get(spec.name());
        if (old == null || old.desire() == Goal.Desire.REMOVED) {
            long revision = old == null ? firstRevision(spec.name()) : old.lastRevision() + 1;
            set(
                    new Goal(project, owner, spec, Goal.Desire.RUNNING, revision, 0, revision, null),
                    Plan.Action.CREATE,
                    "new");
            return;
        }
        // The manifest is back at what runs, or brings a new update. Either way, the failed one is no longer news.
        boolean undone = old.rollout() != null && old.rollout().stage() == Rollout.Stage.UNDONE;
        Goal goal = (undone ? old.rolling(null) : old).with(owner, spec);
        goals.put(spec.name(), goal);
        List<String> changed = spec.changesSince(old.spec());
        if (!changed.isEmpty()) {
            setNotable(
                    replacing(old, goal),
                    discardsLayer(old.spec(), spec)
                            ? Plan.Action.RECREATE
                            : isActive(spec.name()) ? Plan.Action.RESTART : Plan.Action.START,
                    "changed: " + Values.some(changed));
            return;
        }
        ensureRunning(spec.name());
        if (action(spec.name()) == Plan.Action.KEEP && hasStarted(spec.name())) {
            // Another shell's PATH must not lie in wait for the next restart of a service that works. One that has yet
            // to start is started by this command, and takes its PATH.
            goals.put(
                    spec.name(),
                    goal.with(owner, spec.inheriting(old.spec().process().inherited())));
        }
        List<String> adjusted = ServiceKeys.liveChanges(old.spec(), spec);
        if (!adjusted.isEmpty() && action(spec.name()) == Plan.Action.KEEP) {
            setNotable(goal(spec.name()), Plan.Action.UPDATE, "changed without a restart: " + Values.some(adjusted));
        }
    }

    /** What only waits for a service that this command starts is started by it too, though it was not named. */
    private void passEnvironmentToWaitingDependents(List<ServiceSpec> specs) {
        ServiceSpec process =
                specs.stream().filter(spec -> !spec.usesImage()).findFirst().orElse(null);
        if (process == null) {
            return;
        }
        Set<String> starting = steps.values().stream()
                .filter(step -> Set.of(Plan.Action.CREATE, Plan.Action.START, Plan.Action.RESTART, Plan.Action.RECREATE)
                        .contains(step.action()))
                .map(Plan.Step::service)
                .collect(Collectors.toCollection(HashSet::new));
        for (String name : graph().layers().keySet()) {
            Goal goal = goal(name);
            if (goal.desire() == Goal.Desire.RUNNING
                    && viewsOf(name).stream().allMatch(view -> view.state() == InstanceState.WAITING)
                    && goal.spec().dependencyNames().stream().anyMatch(starting::contains)) {
                starting.add(name);
                if (!goal.spec().usesImage()) {
                    goals.put(
                            name,
                            goal.with(
                                    goal.owner(),
                                    goal.spec().inheriting(process.process().inherited())));
                }
            }
        }
    }

    /** A writable layer outlasts restarts and new versions of secrets, and no other change. */
    private static boolean discardsLayer(ServiceSpec old, ServiceSpec next) {
        return old.usesImage()
                && next.changesSince(old).stream().anyMatch(key -> !key.startsWith(ServiceSpec.SECRET_VERSION));
    }

    private Goal replacing(Goal old, Goal next) {
        return Rollout.replace(old, next, viewsOf(old.spec().name()));
    }

    /** Gives services new versions of their secrets. It starts nothing that is stopped or complete, and no dependent follows. */
    public Plan rebind(UnaryOperator<ServiceSpec> binding) {
        for (String name : present()) {
            Goal old = goal(name);
            Goal next = old.with(old.owner(), binding.apply(old.spec()));
            List<String> changed = next.spec().changesSince(old.spec());
            if (changed.isEmpty()) {
                continue;
            }
            if (old.desire() == Goal.Desire.STOPPED) {
                goals.put(name, next.revised().with(Goal.Desire.STOPPED));
            } else if (old.rollout() == null
                    && viewsOf(name).stream().allMatch(view -> view.state() == InstanceState.COMPLETED)) {
                goals.put(name, next);
            } else {
                setNotable(replacing(old, next), Plan.Action.RESTART, "changed: " + Values.some(changed));
            }
        }
        // So that the wait hears of a dependency that stands in the way.
        graph().closure(Set.copyOf(steps.keySet())).stream()
                .filter(name -> goals.containsKey(name) && !steps.containsKey(name))
                .forEach(name -> set(goal(name), Plan.Action.KEEP, "unchanged"));
        return plan();
    }

    /** Past that of any unmanaged run that is being removed. */
    private long firstRevision(String name) {
        return 1
                + viewsOf(name).stream()
                        .flatMap(view -> Stream.ofNullable(view.run()))
                        .mapToLong(Run::revision)
                        .max()
                        .orElse(0);
    }

    /** Starts the services and what they need. A completed job runs again only if it is named. */
    public Plan start(List<String> names) {
        graph().closure(chosen(names)).stream().filter(present()::contains).forEach(this::ensureRunning);
        for (String name : names) {
            if (viewsOf(name).stream().allMatch(view -> view.state() == InstanceState.COMPLETED)) {
                set(goal(name).revised(), Plan.Action.START, "has completed");
            }
        }
        return plan();
    }

    public Plan restart(List<String> names) {
        chosen(names).forEach(name -> set(restarted(goal(name)), Plan.Action.RESTART, "on request"));
        restartFollowers(Planner::restarted);
        graph().closure(Set.copyOf(steps.keySet())).stream()
                .filter(present()::contains)
                .filter(name -> !steps.containsKey(name))
                .forEach(this::ensureRunning);
        return plan();
    }

    /** In the middle of an update, that would give every replica the version that has not yet proved itself. */
    private static Goal restarted(Goal goal) {
        if (isUpdating(goal)) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    "Nothing was restarted, because " + goal.spec().name()
                            + " is in the middle of an update. Settle that with `reeve up`, or use `stop` and `start`, which keep each replica's version.");
        }
        return goal.revised();
    }

    public Plan stop(List<String> names, boolean force) {
        Set<String> stopped = chosenWithUnmanaged(names);
        Set<String> needy = new HashSet<>(stopped);
        for (String name : graph().layers().keySet()) {
            if (goal(name).spec().dependencyNames().stream().anyMatch(needy::contains)) {
                needy.add(name);
            }
        }
        List<String> running = needy.stream()
                .filter(name ->
                        !stopped.contains(name) && isActive(name) && goal(name).desire() == Goal.Desire.RUNNING)
                .sorted()
                .toList();
        if (!force && !running.isEmpty()) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    "Cannot stop " + Values.some(names) + " while these depend on it: " + Values.some(running)
                            + ". Name them too, or use --force to leave them running without it.",
                    running);
        }
        for (String name : stopped) {
            if (unmanaged.containsKey(name)) {
                steps.put(name, new Plan.Step(name, Plan.Action.STOP, "on request"));
            } else {
                set(goal(name).with(Goal.Desire.STOPPED), Plan.Action.STOP, "on request");
            }
        }
        return plan();
    }

    public Plan down() {
        List.copyOf(goals.values())
                .forEach(goal -> set(goal.with(Goal.Desire.REMOVED), Plan.Action.REMOVE, "on request"));
        unmanaged.keySet().forEach(name -> steps.put(name, new Plan.Step(name, Plan.Action.REMOVE, "on request")));
        return plan();
    }

    /** The goals that a reboot changes: what neither starts by itself nor is needed by what does, stays down. */
    public static List<Goal> afterReboot(Collection<Goal> goals) {
        List<Goal> changed = new ArrayList<>();
        for (List<Goal> project : goals.stream()
                .collect(Collectors.groupingBy(Goal::project, TreeMap::new, Collectors.toList()))
                .values()) {
            List<Goal> running = project.stream()
                    .filter(goal -> goal.desire() == Goal.Desire.RUNNING)
                    .toList();
            List<ServiceSpec> specs = running.stream().map(Goal::spec).toList();
            Set<String> booted = DependencyGraph.of(specs)
                    .closure(specs.stream()
                            .filter(spec -> spec.policy().autostart())
                            .map(ServiceSpec::name)
                            .toList());
            running.stream()
                    .filter(goal -> !booted.contains(goal.spec().name()))
                    .forEach(goal -> changed.add(goal.with(Goal.Desire.STOPPED)));
        }
        return changed;
    }

    /** The named services, or without names all. Refuses a name that the project lacks. */
    public Set<String> chosen(List<String> names) {
        Set<String> chosen = chosenWithUnmanaged(names);
        chosen.stream().filter(unmanaged::containsKey).findFirst().ifPresent(name -> {
            throw requireNonNull(unmanaged.get(name)).refusal();
        });
        return chosen;
    }

    /** The same for a command that needs no spec, and so can take unmanaged services too. */
    public Set<String> chosenWithUnmanaged(List<String> names) {
        Set<String> present = present();
        present.addAll(unmanaged.keySet());
        for (String name : names) {
            if (!present.contains(name)) {
                String hint = Spelling.hint(name, present);
                throw new RefusedException(
                        ErrorCode.UNKNOWN_SERVICE,
                        "Project " + project + " has no service " + Values.quote(name) + "."
                                + (hint.isEmpty()
                                        ? " If it is new or in a profile, `reeve up` with its name adds it."
                                        : hint));
            }
        }
        return names.isEmpty() ? present : new LinkedHashSet<>(names);
    }

    private void ensureRunning(String name) {
        Goal goal = goal(name);
        if (goal.desire() == Goal.Desire.STOPPED) {
            set(goal.retried(), Plan.Action.START, "is stopped");
        } else if (goal.rollout() != null && goal.rollout().paused()) {
            boolean discards = goal.specs().anyMatch(earlier -> discardsLayer(earlier, goal.spec()));
            set(goal.retried(), discards ? Plan.Action.RECREATE : Plan.Action.RESTART, "its update was paused");
        } else if (viewsOf(name).stream().anyMatch(Planner::needsNewAttempt)) {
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

    /** Follows {@code depends_on}'s {@code restart: true} upwards. */
    private void restartFollowers(UnaryOperator<Goal> restart) {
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

    private boolean isRevised(String name) {
        Goal old = before.get(name);
        return old == null || old.revision() != goal(name).revision();
    }

    private void set(Goal goal, Plan.Action action, String reason) {
        String name = goal.spec().name();
        goals.put(name, goal);
        steps.put(name, new Plan.Step(name, action, reason));
    }

    private void setNotable(Goal goal, Plan.Action action, String reason) {
        String name = goal.spec().name();
        goals.put(name, goal);
        steps.put(name, new Plan.Step(name, action, reason, true));
    }

    private Plan plan() {
        List<Goal> changed = goals.values().stream()
                .filter(goal -> !goal.equals(before.get(goal.spec().name())))
                .toList();
        return new Plan(
                changed,
                Stream.concat(graph().layers().keySet().stream(), unmanaged.keySet().stream())
                        .flatMap(name -> Stream.ofNullable(steps.get(name)))
                        .toList());
    }

    private Set<String> present() {
        return goals.values().stream()
                .filter(goal -> goal.desire() != Goal.Desire.REMOVED)
                .map(goal -> goal.spec().name())
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    private DependencyGraph graph() {
        return DependencyGraph.of(goals.values().stream().map(Goal::spec).toList());
    }

    private Goal goal(String name) {
        return requireNonNull(goals.get(name));
    }

    private Plan.Action action(String name) {
        return requireNonNull(steps.get(name)).action();
    }

    private List<InstanceView> viewsOf(String name) {
        return views.getOrDefault(name, List.of());
    }

    private boolean hasStarted(String name) {
        return viewsOf(name).stream()
                .anyMatch(view -> view.state().isActive() || view.state() == InstanceState.COMPLETED);
    }

    private boolean isActive(String name) {
        return viewsOf(name).stream().anyMatch(view -> view.state().isActive());
    }
}
