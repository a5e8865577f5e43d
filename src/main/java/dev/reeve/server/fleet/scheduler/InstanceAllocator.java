package dev.reeve.server.fleet.scheduler;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Event;
import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Sha256;
import dev.reeve.core.lifecycle.DesiredState;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceReport;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.ProjectReconciler;
import dev.reeve.core.placement.CandidateNode;
import dev.reeve.core.placement.Placer;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.fleet.ledger.Allocation;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.fleet.ledger.NodeConnection;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Turns what a project's {@link ProjectReconciler} wishes into allocations, or into the reasons why there are none. */
final class InstanceAllocator {
    private record Version(String key, ServiceSpec spec) {}

    private record Revision(String service, long number) {}

    private record Cause(String service, ProjectReconciler.Hindrance hindrance) {}

    private final Ledger ledger;
    private final ProjectSnapshot snapshot;
    private final MonotonicTime now;
    private final FeasibilityChecker feasibility;
    private final Map<InstanceId, List<String>> retired = new HashMap<>();
    private final Map<Revision, Version> versions = new HashMap<>();
    private final Map<Cause, List<Integer>> hindered = new LinkedHashMap<>();

    /** Whether room is about to come free, so that an instance without a node has not failed yet. */
    private boolean clearing;

    /** Whether some container has yet to get its addresses. None starts before, so that each can name all the others. */
    private boolean addressing;

    InstanceAllocator(Ledger ledger, ProjectSnapshot snapshot, MonotonicTime now) {
        this.ledger = ledger;
        this.snapshot = snapshot;
        this.now = now;
        List<Allocation> all = ledger.allocations.under(snapshot.project() + "/");
        this.feasibility = new FeasibilityChecker(ledger, snapshot, all);
        for (Allocation allocation : all) {
            boolean heard = ledger.isHeard(allocation.node());
            clearing |=
                    heard && !allocation.order().wantsRun() && allocation.hold().memoryBytes() > 0;
            addressing |= heard
                    && ledger.specOf(allocation).inNetworks()
                    && ledger.standings.find(allocation.key()).isEmpty();
            if (allocation.retired()) {
                retired.computeIfAbsent(allocation.id(), _ -> new ArrayList<>()).add(allocation.node());
            }
        }
    }

    void follow(List<ProjectReconciler.Wish> wishes) {
        Map<String, List<ProjectReconciler.Wish>> alike = new LinkedHashMap<>();
        for (ProjectReconciler.Wish wish : wishes) {
            Optional<Allocation> own = Optional.ofNullable(snapshot.nodes().get(wish.id()))
                    .flatMap(node -> ledger.allocations.find(Allocation.key(wish.id(), node)));
            if (wish.goal() == null) {
                own.ifPresent(allocation ->
                        put(allocation.told(wish.order(), ledger.pendingWrites().seq())));
            } else if (own.isPresent()) {
                keep(wish, own.get());
            } else if (retired.containsKey(wish.id()) || isParticular(wish)) {
                move(wish, "").ifPresent(why -> hinder(wish, "waiting for a node: " + why, !clearing));
            } else {
                alike.computeIfAbsent(versionOf(wish).key(), _ -> new ArrayList<>())
                        .add(wish);
            }
        }
        alike.values().forEach(this::placeAll);
        record();
    }

    /** Whether where it goes depends on, or decides, where others go. */
    private boolean isParticular(ProjectReconciler.Wish wish) {
        ServiceSpec spec = versionOf(wish).spec();
        return FleetSpecs.declaresVolume(spec)
                || !feasibility.ties(wish.id(), spec).isEmpty();
    }

    private void placeAll(List<ProjectReconciler.Wish> wishes) {
        ServiceSpec spec = versionOf(wishes.getFirst()).spec();
        Placer.Result result = feasibility.place(wishes.getFirst().id(), spec, wishes.size(), _ -> "");
        for (int i = 0; i < wishes.size(); i++) {
            if (i < result.nodes().size()) {
                allocate(wishes.get(i), result.nodes().get(i));
            } else {
                hinder(wishes.get(i), "waiting for a node: " + result.why(), !clearing);
            }
        }
    }

    private void keep(ProjectReconciler.Wish wish, Allocation own) {
        Goal goal = requireNonNull(wish.goal());
        ServiceSpec spec = versionOf(wish).spec();
        String node = own.node();
        if (hasCompleted(wish.id(), goal) || snapshot.staysFailed(wish.id())) {
            order(own, wish);
            return;
        }
        CandidateNode here = feasibility.candidate(wish.id(), spec, node, "");
        boolean lost = ledger.presenceOf(node) == NodeConnection.Presence.LOST;
        boolean holds = own.revision() == goal.revision() && own.hold().memoryBytes() > 0;
        Optional<String> unfit = lost
                ? feasibility.closure(wish.id(), node)
                : feasibility
                        .refusal(wish.id(), node)
                        .filter(_ -> ledger.answerTo(own)
                                .filter(answer -> !answer.refusal().isEmpty())
                                .isPresent())
                        .or(() -> feasibility.ties(wish.id(), spec).keySet().stream()
                                .filter(tie -> !tie.equals(node))
                                .findFirst()
                                .map(_ -> "it must be elsewhere"))
                        .or(() -> holds ? Optional.empty() : here.objectionTo(spec));
        Optional<String> cause =
                unfit.or(() -> feasibility.isDraining(node) ? Optional.of("it is being drained") : here.mismatch(spec));
        if (cause.isEmpty()) {
            order(own, wish);
        } else if (lost && waits(spec) && !feasibility.isDraining(node) && !ledger.isRevoked(node)) {
            hinder(wish, "waiting for " + node + ", which is lost", true);
        } else {
            move(wish, cause.get()).ifPresent(why -> {
                if (unfit.isPresent()) {
                    boolean runs = !lost
                            && ledger.standings
                                    .find(own.key())
                                    .filter(AllocationStatus::serving)
                                    .isPresent();
                    hinder(
                            wish,
                            "waiting for a node: " + why + (runs ? " (its previous version still runs)" : ""),
                            lost || !clearing);
                } else {
                    order(own, wish);
                    hinder(wish, "cannot leave " + node + ": " + why, false);
                }
            });
        }
    }

    /** What has done its work is not run again elsewhere. */
    private boolean hasCompleted(InstanceId id, Goal goal) {
        ProjectReconciler.Post post = requireNonNull(snapshot.posts().get(id));
        InstanceReport seen = post.sighting();
        return seen.state() == InstanceState.COMPLETED
                && post.order().wantsRun()
                && seen.revision() == goal.revision()
                && (seen.attempt() == goal.attempt() || !goal.spec().servesOthers());
    }

    private static boolean waits(ServiceSpec spec) {
        return spec.policy().placement().onLost() == Placement.OnLost.WAIT || FleetSpecs.declaresVolume(spec);
    }

    /** Returns why it could not. A node that still has an earlier copy is tried first. */
    private Optional<String> move(ProjectReconciler.Wish wish, String whyNotHere) {
        InstanceId id = wish.id();
        ServiceSpec spec = versionOf(wish).spec();
        String former = snapshot.nodes().getOrDefault(id, "");
        Set<String> ties = feasibility.ties(id, spec).keySet();
        Placer.Result result = retired.getOrDefault(id, List.of()).stream()
                .filter(node -> ties.stream().allMatch(node::equals)
                        && feasibility
                                .candidate(
                                        id,
                                        spec,
                                        node,
                                        feasibility.closure(id, node).orElse(""))
                                .objectionTo(spec)
                                .isEmpty())
                .findFirst()
                .map(node -> new Placer.Result(List.of(node), ""))
                .orElseGet(() -> feasibility.place(id, spec, 1, node -> node.equals(former) ? whyNotHere : ""));
        if (result.nodes().isEmpty()) {
            return Optional.of(result.why());
        }
        ledger.allocations.find(Allocation.key(id, former)).ifPresent(old -> put(old.with(old.hold(), true)));
        allocate(wish, result.nodes().getFirst());
        return Optional.empty();
    }

    /** It is held at first. The next round knows whether it may start. */
    private void allocate(ProjectReconciler.Wish wish, String node) {
        InstanceId id = wish.id();
        long seq = ledger.pendingWrites().seq();
        addressing |= versionOf(wish).spec().inNetworks();
        Allocation allocation = ledger.allocations
                .find(Allocation.key(id, node))
                .orElseGet(() -> new Allocation(
                        id,
                        node,
                        now.millis() + seq,
                        seq,
                        DesiredState.HOLD,
                        0,
                        0,
                        "",
                        false,
                        Allocation.Hold.NOTHING,
                        false));
        order(allocation, new ProjectReconciler.Wish(id, DesiredState.HOLD, wish.goal(), false));
        ledger.traces.put(id.project() + "/" + node, node);
        String former = snapshot.nodes().get(id);
        tell(Event.about(
                        id,
                        instant(),
                        Event.Type.PLACED,
                        former == null ? "placed" : "placed, to replace the copy on " + former)
                .at(0, node));
    }

    private void order(Allocation allocation, ProjectReconciler.Wish wish) {
        Goal goal = requireNonNull(wish.goal());
        Version version = versionOf(wish);
        boolean waitsForAddresses = addressing
                && allocation.order() != DesiredState.RUN
                && version.spec().inNetworks();
        Allocation told = allocation.told(
                waitsForAddresses ? DesiredState.HOLD : wish.order(),
                goal.revision(),
                goal.attempt(),
                version.key(),
                wish.dependencyUnready(),
                ledger.pendingWrites().seq());
        if (!told.equals(allocation) || allocation.retired()) {
            ledger.versions.put(version.key(), version.spec());
            Allocation.Hold hold = ledger.contacts
                    .find(allocation.node())
                    .map(contact -> FeasibilityChecker.holdOf(version.spec(), contact))
                    .orElse(Allocation.Hold.NOTHING);
            put(told.with(allocation.hold().and(hold), false));
            feasibility.settle(wish.id(), allocation.node(), version.spec(), now);
        }
    }

    /** Replicas share one stored spec, which has nothing that would change with their number. */
    private Version versionOf(ProjectReconciler.Wish wish) {
        Goal goal = requireNonNull(wish.goal());
        return versions.computeIfAbsent(new Revision(wish.id().name(), goal.revision()), _ -> {
            ServiceSpec spec = FleetSpecs.single(goal.spec(), _ -> true);
            String prefix = ProjectSnapshot.key(goal.id()) + "/";
            return ledger.versions.keys(prefix).stream()
                    .map(key -> new Version(key, ledger.versions.find(key).orElseThrow()))
                    .filter(known -> known.spec().equals(spec))
                    .findFirst()
                    .orElseGet(() ->
                            new Version(prefix + Sha256.of(Json.write(spec)).substring(0, 16), spec));
        });
    }

    private void hinder(ProjectReconciler.Wish wish, String reason, boolean blocks) {
        hindered.computeIfAbsent(
                        new Cause(wish.id().name(), new ProjectReconciler.Hindrance(reason, blocks)),
                        _ -> new ArrayList<>())
                .add(wish.id().replica());
    }

    private void record() {
        List<LedgerRecords.Obstacle> obstacles = new ArrayList<>();
        hindered.forEach((cause, replicas) -> {
            obstacles.add(new LedgerRecords.Obstacle(cause.service(), replicas, cause.hindrance()));
            InstanceId first = new InstanceId(snapshot.project(), cause.service(), replicas.getFirst());
            ProjectReconciler.Hindrance known = snapshot.hindrances().get(first);
            if (cause.hindrance().blocks() && (known == null || !known.blocks())) {
                tell(Event.about(
                        first,
                        instant(),
                        Event.Type.NOT_PLACED,
                        cause.hindrance().reason()));
            }
        });
        if (obstacles.isEmpty()) {
            ledger.obstacles.remove(snapshot.project());
        } else {
            ledger.obstacles.put(snapshot.project(), new LedgerRecords.Obstacles(obstacles));
        }
    }

    private void put(Allocation allocation) {
        ledger.allocations.put(allocation.key(), allocation);
    }

    private void tell(Event event) {
        ledger.pendingWrites().add(event);
    }

    private Instant instant() {
        return Instant.ofEpochMilli(now.millis());
    }
}
