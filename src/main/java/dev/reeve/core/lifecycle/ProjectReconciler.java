package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.DependencyGraph;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One project of a fleet at one moment. It orders starts, stops and rollouts by the same graph as a {@link Supervisor},
 * but leaves probes and restarts to the nodes, and keeps nothing: any server can make one from what is stored.
 */
public final class ProjectReconciler {
    private static final MonotonicTime LONG_AGO = new MonotonicTime(0);

    /**
     * What an instance's node was last told, and has last said.
     *
     * @param acknowledged whether it said that after it heard the order
     * @param silent whether it is out of contact, though not yet lost
     * @param lost whether it can be expected to hear no more
     * @param outdated whether it said that before it was lost, and has said nothing since it came back
     */
    public record Post(
            DesiredState order,
            long revision,
            boolean acknowledged,
            InstanceReport sighting,
            boolean silent,
            boolean lost,
            boolean outdated) {}

    /** Why no node runs an instance as it is wanted. One that {@code blocks} counts as its failure. */
    public record Hindrance(String reason, boolean blocks) {}

    /**
     * What an instance's node is to be told.
     *
     * @param goal the instance's own; null unless it is wanted
     * @param dependencyUnready whether its node must not restart it for ill health, which only the fleet can tell
     */
    public record Wish(
            InstanceId id, DesiredState order, @Nullable Goal goal, boolean dependencyUnready) {}

    /** Since when a rollout's replicas have been ready, at the {@code step} that it is at. */
    public record Watch(String step, MonotonicTime since) {}

    /** What is to change beside the orders. {@code watches} are by service, and are to be given to the next review. */
    public record Review(
            List<Goal> goals,
            List<ServiceId> forgotten,
            List<LifecycleEvent> notices,
            Map<String, Watch> watches,
            MonotonicTime alarm) {}

    private final ProjectGraph graph;
    private final Map<InstanceId, Post> posts;
    private final Map<InstanceId, Hindrance> hindrances;

    public ProjectReconciler(
            String project, List<Goal> goals, Map<InstanceId, Post> posts, Map<InstanceId, Hindrance> hindrances) {
        this.graph = new ProjectGraph(project);
        this.posts = posts;
        this.hindrances = hindrances;
        goals.forEach(goal -> graph.findOrAdd(goal.spec().name()).aim(goal));
        posts.forEach(
                (id, post) -> graph.findOrAdd(id.name()).add(post.sighting().restore(id)));
        graph.services().forEach(ServiceNode::reset);
        slots().forEach(slot -> slot.set(presumed(slot)));
        graph.relink();
    }

    /** An instance as it will be once its node has done what it was told, as far as that is certain. */
    private Instance presumed(InstanceSlot slot) {
        Instance seen = slot.instance();
        Goal goal = slot.goal();
        Post post = posts.get(seen.id());
        boolean active = seen.phase() instanceof Phase.Active;
        Run unknown = new Run(0, seen.revision(), 0, LONG_AGO);
        if (goal == null) {
            if (post == null
                    || post.lost()
                    || (post.acknowledged() && !post.order().wantsRun() && !active)) {
                return seen.in(slot.isKept() ? new Phase.Stopped() : new Phase.Removing(0));
            }
            return active ? seen : seen.in(new Phase.Stopping(unknown, Phase.Cause.REQUEST, ""));
        }
        Hindrance hindrance = hindrances.get(seen.id());
        if (hindrance != null && hindrance.blocks()) {
            return seen.following(goal).in(new Phase.Failed("is " + hindrance.reason()));
        }
        if (active && post != null && (post.lost() || post.outdated())) {
            // No dependent may start on its last verdict, even before it is known where it can run now.
            return seen.in(new Phase.Launching(unknown));
        }
        boolean outdated =
                !seen.fits(goal) || seen.attempt() != goal.attempt() || seen.phase() instanceof Phase.Stopped;
        if (active) {
            return outdated && seen.fits(goal) ? seen.in(new Phase.Launching(unknown)) : seen;
        }
        Instance next = outdated ? InstanceReconciler.step(seen, slot, 0, LONG_AGO) : seen;
        return next.phase() instanceof Phase.Waiting && isOrdered(post, goal)
                ? next.in(new Phase.Launching(unknown))
                : next;
    }

    private static boolean isOrdered(@Nullable Post post, Goal goal) {
        return post != null && post.order() == DesiredState.RUN && post.revision() == goal.revision();
    }

    /** For each instance that need not wait for its dependents to stop. Those that others depend on come first. */
    public List<Wish> wishes() {
        Map<String, Integer> layers = DependencyGraph.of(graph.services().stream()
                        .flatMap(service -> Stream.ofNullable(service.goal()))
                        .map(Goal::spec)
                        .toList())
                .layers();
        return graph.services().stream()
                .sorted(Comparator.comparing(
                        service -> layers.getOrDefault(service.id().name(), 0)))
                .flatMap(this::wishes)
                .toList();
    }

    private Stream<Wish> wishes(ServiceNode service) {
        Goal goal = service.goal();
        boolean unready = goal != null
                && goal.specs().anyMatch(spec -> spec.restartsWhenUnhealthy(true))
                && service.hasUnreadyDependency(this::runsOutOfContact);
        return service.slots().stream()
                .flatMap(slot -> orderFor(slot)
                        .map(order -> new Wish(
                                slot.instance().id(), order, slot.goal(), unready && order == DesiredState.RUN))
                        .stream());
    }

    private boolean runsOutOfContact(ServiceNode service) {
        return service.slots().stream()
                .flatMap(slot -> Stream.ofNullable(posts.get(slot.instance().id())))
                .anyMatch(post -> post.silent() && post.sighting().isUp());
    }

    private Optional<DesiredState> orderFor(InstanceSlot slot) {
        Goal goal = slot.goal();
        Post post = posts.get(slot.instance().id());
        if (goal != null && isOrdered(post, goal)) {
            return Optional.of(DesiredState.RUN);
        }
        boolean leaves = post != null
                && !post.lost()
                && post.sighting().isUp()
                && (goal == null || post.sighting().revision() != goal.revision());
        if (leaves && !slot.mayStop()) {
            return Optional.empty();
        }
        if (goal == null) {
            return Optional.of(slot.isKept() ? DesiredState.STOP : DesiredState.REMOVE);
        }
        return Optional.of(slot.mayStart() ? DesiredState.RUN : DesiredState.HOLD);
    }

    /** Call it when the orders are as wished. */
    public Review review(Map<String, Watch> earlier, MonotonicTime now) {
        List<Goal> goals = new ArrayList<>();
        List<ServiceId> forgotten = new ArrayList<>();
        List<LifecycleEvent> notices = new ArrayList<>();
        Map<String, Watch> watches = new TreeMap<>();
        RolloutReconciler rollouts = new RolloutReconciler();
        for (ServiceNode service : graph.services()) {
            Goal goal = service.goal();
            if (goal != null && service.isRemoved() && service.slots().isEmpty() && !service.hasLeavingDependents()) {
                forgotten.add(service.id());
            } else if (goal != null && service.isUpdating()) {
                String step = goal.revision() + " " + goal.attempt() + " "
                        + requireNonNull(goal.rollout()).behind().size();
                Optional.ofNullable(earlier.get(service.id().name()))
                        .filter(watch -> watch.step().equals(step))
                        .ifPresent(watch -> rollouts.resume(service, watch.since()));
                rollouts.review(service, now, notices::add).ifPresent(goals::add);
                rollouts.watchedSince(service)
                        .ifPresent(since -> watches.put(service.id().name(), new Watch(step, since)));
            }
        }
        return new Review(goals, forgotten, notices, watches, rollouts.nextAlarm());
    }

    /** By name and replica. */
    public List<InstanceView> views() {
        return slots().map(this::view).toList();
    }

    private InstanceView view(InstanceSlot slot) {
        InstanceView view = InstanceView.of(slot);
        Goal goal = slot.goal();
        Post post = posts.get(view.id());
        Hindrance hindrance = hindrances.get(view.id());
        if (goal == null) {
            return view.run() != null && slot.mayStop() ? view.as(InstanceState.STOPPING, "") : view;
        }
        if (hindrance != null && (hindrance.blocks() || post == null)) {
            return view.as(InstanceState.WAITING, hindrance.reason());
        }
        if (view.state() == InstanceState.WAITING && slot.mayStart()) {
            return view.as(InstanceState.WAITING, "waiting for the project's nodes to answer");
        }
        if (post != null && isOrdered(post, goal) && post.sighting().state() == InstanceState.WAITING) {
            return view.as(view.state(), post.acknowledged() ? post.sighting().detail() : "");
        }
        return post != null
                        && post.revision() == goal.revision()
                        && post.sighting().isUp()
                        && !slot.instance().fits(goal)
                ? view.as(view.state(), "is being replaced")
                : view;
    }

    private Stream<InstanceSlot> slots() {
        return graph.services().stream().flatMap(service -> service.slots().stream());
    }
}
