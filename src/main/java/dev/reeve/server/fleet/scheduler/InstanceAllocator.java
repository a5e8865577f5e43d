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
import dev.reeve.core.lifecycle.ProjectReconciler.Order;
import dev.reeve.core.placement.CandidateNode;
import dev.reeve.core.placement.Placer;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.fleet.ledger.Allocation;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Turns a {@link ProjectReconciler}'s desired instances into allocations, or records why it cannot. */
final class InstanceAllocator {
    private record Version(String key, ServiceSpec spec) {}

    private record Revision(String service, long number) {}

    private record Cause(String service, ProjectReconciler.PlacementFailure hindrance) {}

    private final Ledger ledger;
    private final ProjectSnapshot snapshot;
    private final MonotonicTime now;
    private final FeasibilityChecker feasibility;
    private final Map<InstanceId, List<String>> retired = new HashMap<>();
    private final Map<Revision, Version> versions = new HashMap<>();
    private final Map<Cause, List<Integer>> blocked = new LinkedHashMap<>();

    /** Whether memory is about to be released, in which case an unplaced instance has not failed yet. */
    private boolean memoryBeingReleased;

    /** Whether a container still lacks its addresses. None starts until then, so each can resolve the others. */
    private boolean awaitingAddresses;

    InstanceAllocator(Ledger ledger, ProjectSnapshot snapshot, MonotonicTime now) {
        this.ledger = ledger;
        this.snapshot = snapshot;
        this.now = now;
        List<Allocation> all = ledger.allocations.under(snapshot.project() + "/");
        this.feasibility = new FeasibilityChecker(ledger, snapshot, all);
        for (Allocation allocation : all) {
            boolean connected = ledger.isConnected(allocation.node());
            memoryBeingReleased |= connected
                    && !allocation.order().wantsRun()
                    && allocation.hold().memoryBytes() > 0;
            awaitingAddresses |= connected
                    && ledger.specOf(allocation).inNetworks()
                    && ledger.statuses.find(allocation.key()).isEmpty();
            if (allocation.retired()) {
                retired.computeIfAbsent(allocation.id(), _ -> new ArrayList<>()).add(allocation.node());
            }
        }
    }

    void allocateAll(List<Order> wishes) {
        Map<String, List<Order>> batches = new LinkedHashMap<>();
        for (Order wish : wishes) {
            Optional<Allocation> current = Optional.ofNullable(snapshot.nodes().get(wish.id()))
                    .flatMap(node -> ledger.allocations.find(Allocation.key(wish.id(), node)));
            if (wish.goal() == null) {
                current.ifPresent(allocation -> put(allocation.withOrder(
                        wish.order(), ledger.pendingWrites().seq())));
            } else if (current.isPresent()) {
                keep(wish, current.get());
            } else if (retired.containsKey(wish.id()) || hasConstraints(wish)) {
                move(wish, "").ifPresent(why -> addObstacle(wish, "waiting for a node: " + why, !memoryBeingReleased));
            } else {
                batches.computeIfAbsent(versionOf(wish).key(), _ -> new ArrayList<>())
                        .add(wish);
            }
        }
        batches.values().forEach(this::placeAll);
        storeObstacles();
    }

    /** Returns true if the instance's placement depends on, or decides, that of others. */
    private boolean hasConstraints(Order wish) {
        ServiceSpec spec = versionOf(wish).spec();
        return FleetSpecs.declaresVolume(spec)
                || !feasibility.requiredNodes(wish.id(), spec).isEmpty();
    }

    private void placeAll(List<Order> wishes) {
        ServiceSpec spec = versionOf(wishes.getFirst()).spec();
        Placer.Result result = feasibility.place(wishes.getFirst().id(), spec, wishes.size(), _ -> "");
        for (int i = 0; i < wishes.size(); i++) {
            if (i < result.nodes().size()) {
                allocate(wishes.get(i), result.nodes().get(i));
            } else {
                addObstacle(wishes.get(i), "waiting for a node: " + result.why(), !memoryBeingReleased);
            }
        }
    }

    private void keep(Order wish, Allocation current) {
        Goal goal = requireNonNull(wish.goal());
        ServiceSpec spec = versionOf(wish).spec();
        String node = current.node();
        if (hasCompleted(wish.id(), goal) || snapshot.staysFailed(wish.id())) {
            assign(current, wish);
            return;
        }
        CandidateNode here = feasibility.candidate(wish.id(), spec, node, "");
        boolean lost = ledger.isLost(node);
        boolean hasReservation =
                current.revision() == goal.revision() && current.hold().memoryBytes() > 0;
        Optional<String> unfit = lost
                ? feasibility.exclusion(wish.id(), node)
                : feasibility
                        .refusal(wish.id(), node)
                        .filter(_ -> ledger.currentStatus(current)
                                .filter(answer -> !answer.refusal().isEmpty())
                                .isPresent())
                        .or(() -> feasibility.requiredNodes(wish.id(), spec).keySet().stream()
                                .filter(tie -> !tie.equals(node))
                                .findFirst()
                                .map(_ -> "it must be elsewhere"))
                        .or(() -> hasReservation ? Optional.empty() : here.objectionTo(spec));
        Optional<String> cause =
                unfit.or(() -> feasibility.isDraining(node) ? Optional.of("it is being drained") : here.mismatch(spec));
        if (cause.isEmpty()) {
            assign(current, wish);
        } else if (lost && waitsForLostNode(spec) && !feasibility.isDraining(node) && !ledger.isRevoked(node)) {
            addObstacle(wish, "waiting for " + node + ", which is lost", true);
        } else {
            move(wish, cause.get()).ifPresent(why -> {
                if (unfit.isPresent()) {
                    boolean runs = !lost
                            && ledger.statuses
                                    .find(current.key())
                                    .filter(AllocationStatus::serving)
                                    .isPresent();
                    addObstacle(
                            wish,
                            "waiting for a node: " + why + (runs ? " (its previous version still runs)" : ""),
                            lost || !memoryBeingReleased);
                } else {
                    assign(current, wish);
                    addObstacle(wish, "cannot leave " + node + ": " + why, false);
                }
            });
        }
    }

    /** A completed job is not run again on another node. */
    private boolean hasCompleted(InstanceId id, Goal goal) {
        ProjectReconciler.Placed post = requireNonNull(snapshot.posts().get(id));
        InstanceReport report = post.report();
        return report.state() == InstanceState.COMPLETED
                && post.order().wantsRun()
                && report.revision() == goal.revision()
                && (report.attempt() == goal.attempt() || !goal.spec().servesOthers());
    }

    private static boolean waitsForLostNode(ServiceSpec spec) {
        return spec.policy().placement().onLost() == Placement.OnLost.WAIT || FleetSpecs.declaresVolume(spec);
    }

    /** Moves an instance, or returns why it cannot. A node that still has an earlier copy is tried first. */
    private Optional<String> move(Order wish, String whyNotHere) {
        InstanceId id = wish.id();
        ServiceSpec spec = versionOf(wish).spec();
        String former = snapshot.nodes().getOrDefault(id, "");
        Set<String> ties = feasibility.requiredNodes(id, spec).keySet();
        Placer.Result result = retired.getOrDefault(id, List.of()).stream()
                .filter(node -> ties.stream().allMatch(node::equals)
                        && feasibility
                                .candidate(
                                        id,
                                        spec,
                                        node,
                                        feasibility.exclusion(id, node).orElse(""))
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

    /** Creates an allocation on hold. The next round decides whether it may start. */
    private void allocate(Order wish, String node) {
        InstanceId id = wish.id();
        long seq = ledger.pendingWrites().seq();
        awaitingAddresses |= versionOf(wish).spec().inNetworks();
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
                        Allocation.Reservation.NOTHING,
                        false));
        assign(allocation, new Order(id, DesiredState.HOLD, wish.goal(), false));
        ledger.dataLocations.put(id.project() + "/" + node, node);
        String former = snapshot.nodes().get(id);
        ledger.pendingWrites()
                .add(Event.about(
                                id,
                                instant(),
                                Event.Type.PLACED,
                                former == null ? "placed" : "placed, to replace the copy on " + former)
                        .at(0, node));
    }

    private void assign(Allocation allocation, Order wish) {
        Goal goal = requireNonNull(wish.goal());
        Version version = versionOf(wish);
        boolean waitsForAddresses = awaitingAddresses
                && allocation.order() != DesiredState.RUN
                && version.spec().inNetworks();
        Allocation updated = allocation.withOrder(
                waitsForAddresses ? DesiredState.HOLD : wish.order(),
                goal.revision(),
                goal.attempt(),
                version.key(),
                wish.dependencyUnready(),
                ledger.pendingWrites().seq());
        if (!updated.equals(allocation) || allocation.retired()) {
            ledger.versions.put(version.key(), version.spec());
            Allocation.Reservation hold = ledger.connections
                    .find(allocation.node())
                    .map(connection -> FeasibilityChecker.reservationFor(version.spec(), connection))
                    .orElse(Allocation.Reservation.NOTHING);
            put(updated.with(allocation.hold().and(hold), false));
            feasibility.recordPlacement(wish.id(), allocation.node(), version.spec(), now);
        }
    }

    /** Replicas share one stored spec, which does not depend on their number. */
    private Version versionOf(Order wish) {
        Goal goal = requireNonNull(wish.goal());
        return versions.computeIfAbsent(new Revision(wish.id().name(), goal.revision()), _ -> {
            ServiceSpec spec = FleetSpecs.singleReplica(goal.spec(), _ -> true);
            String prefix = ProjectSnapshot.key(goal.id()) + "/";
            return ledger.versions.keys(prefix).stream()
                    .map(key -> new Version(key, ledger.versions.find(key).orElseThrow()))
                    .filter(known -> known.spec().equals(spec))
                    .findFirst()
                    .orElseGet(() ->
                            new Version(prefix + Sha256.of(Json.write(spec)).substring(0, 16), spec));
        });
    }

    private void addObstacle(Order wish, String reason, boolean blocks) {
        blocked.computeIfAbsent(
                        new Cause(wish.id().name(), new ProjectReconciler.PlacementFailure(reason, blocks)),
                        _ -> new ArrayList<>())
                .add(wish.id().replica());
    }

    private void storeObstacles() {
        List<LedgerRecords.Obstacle> obstacles = new ArrayList<>();
        blocked.forEach((cause, replicas) -> {
            obstacles.add(new LedgerRecords.Obstacle(cause.service(), replicas, cause.hindrance()));
            InstanceId first = new InstanceId(snapshot.project(), cause.service(), replicas.getFirst());
            ProjectReconciler.PlacementFailure known = snapshot.hindrances().get(first);
            if (cause.hindrance().blocks() && (known == null || !known.blocks())) {
                ledger.pendingWrites()
                        .add(Event.about(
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

    private Instant instant() {
        return Instant.ofEpochMilli(now.millis());
    }
}
