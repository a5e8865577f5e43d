package dev.reeve.fleet.scheduler;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Event;
import dev.reeve.download.Sha256;
import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Contact;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.fleet.ledger.Scene;
import dev.reeve.json.Json;
import dev.reeve.lifecycle.Conductor;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Order;
import dev.reeve.lifecycle.Sighting;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.placement.Candidate;
import dev.reeve.placement.Placer;
import dev.reeve.wire.Standing;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Turns what a project's {@link Conductor} wishes into allocations, or into the reasons why there are none. */
final class Allocator {
    private record Version(String key, ServiceSpec spec) {}

    private record Revision(String service, long number) {}

    private record Cause(String service, Conductor.Hindrance hindrance) {}

    private final Ledger ledger;
    private final Scene scene;
    private final Moment now;
    private final Siting siting;
    private final Map<InstanceId, List<String>> retired = new HashMap<>();
    private final Map<Revision, Version> versions = new HashMap<>();
    private final Map<Cause, List<Integer>> hindered = new LinkedHashMap<>();

    /** Whether room is about to come free, so that an instance without a node has not failed yet. */
    private boolean clearing;

    /** Whether some container has yet to get its addresses. None starts before, so that each can name all the others. */
    private boolean addressing;

    Allocator(Ledger ledger, Scene scene, Moment now) {
        this.ledger = ledger;
        this.scene = scene;
        this.now = now;
        List<Allocation> all = ledger.allocations.under(scene.project() + "/");
        this.siting = new Siting(ledger, scene, all);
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

    void follow(List<Conductor.Wish> wishes) {
        Map<String, List<Conductor.Wish>> alike = new LinkedHashMap<>();
        for (Conductor.Wish wish : wishes) {
            Optional<Allocation> own = Optional.ofNullable(scene.nodes().get(wish.id()))
                    .flatMap(node -> ledger.allocations.find(Allocation.key(wish.id(), node)));
            if (wish.goal() == null) {
                own.ifPresent(allocation ->
                        put(allocation.told(wish.order(), ledger.draft().seq())));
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
    private boolean isParticular(Conductor.Wish wish) {
        ServiceSpec spec = versionOf(wish).spec();
        return FleetSpecs.declaresVolume(spec) || !siting.ties(wish.id(), spec).isEmpty();
    }

    private void placeAll(List<Conductor.Wish> wishes) {
        ServiceSpec spec = versionOf(wishes.getFirst()).spec();
        Placer.Result result = siting.place(wishes.getFirst().id(), spec, wishes.size(), _ -> "");
        for (int i = 0; i < wishes.size(); i++) {
            if (i < result.nodes().size()) {
                allocate(wishes.get(i), result.nodes().get(i));
            } else {
                hinder(wishes.get(i), "waiting for a node: " + result.why(), !clearing);
            }
        }
    }

    private void keep(Conductor.Wish wish, Allocation own) {
        Goal goal = requireNonNull(wish.goal());
        ServiceSpec spec = versionOf(wish).spec();
        String node = own.node();
        if (hasCompleted(wish.id(), goal) || scene.staysFailed(wish.id())) {
            order(own, wish);
            return;
        }
        Candidate here = siting.candidate(wish.id(), spec, node, "");
        boolean lost = ledger.presenceOf(node) == Contact.Presence.LOST;
        boolean holds = own.revision() == goal.revision() && own.hold().memoryBytes() > 0;
        Optional<String> unfit = lost
                ? siting.closure(wish.id(), node)
                : siting.refusal(wish.id(), node)
                        .filter(_ -> ledger.answerTo(own)
                                .filter(answer -> !answer.refusal().isEmpty())
                                .isPresent())
                        .or(() -> siting.ties(wish.id(), spec).keySet().stream()
                                .filter(tie -> !tie.equals(node))
                                .findFirst()
                                .map(_ -> "it must be elsewhere"))
                        .or(() -> holds ? Optional.empty() : here.objectionTo(spec));
        Optional<String> cause =
                unfit.or(() -> siting.isDraining(node) ? Optional.of("it is being drained") : here.mismatch(spec));
        if (cause.isEmpty()) {
            order(own, wish);
        } else if (lost && waits(spec) && !siting.isDraining(node) && !ledger.isRevoked(node)) {
            hinder(wish, "waiting for " + node + ", which is lost", true);
        } else {
            move(wish, cause.get()).ifPresent(why -> {
                if (unfit.isPresent()) {
                    boolean runs = !lost
                            && ledger.standings
                                    .find(own.key())
                                    .filter(Standing::serving)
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
        Conductor.Post post = requireNonNull(scene.posts().get(id));
        Sighting seen = post.sighting();
        return seen.state() == State.COMPLETED
                && post.order().wantsRun()
                && seen.revision() == goal.revision()
                && (seen.attempt() == goal.attempt() || !goal.spec().servesOthers());
    }

    private static boolean waits(ServiceSpec spec) {
        return spec.policy().placement().onLost() == Placement.OnLost.WAIT || FleetSpecs.declaresVolume(spec);
    }

    /** Returns why it could not. A node that still has an earlier copy is tried first. */
    private Optional<String> move(Conductor.Wish wish, String whyNotHere) {
        InstanceId id = wish.id();
        ServiceSpec spec = versionOf(wish).spec();
        String former = scene.nodes().getOrDefault(id, "");
        Set<String> ties = siting.ties(id, spec).keySet();
        Placer.Result result = retired.getOrDefault(id, List.of()).stream()
                .filter(node -> ties.stream().allMatch(node::equals)
                        && siting.candidate(
                                        id, spec, node, siting.closure(id, node).orElse(""))
                                .objectionTo(spec)
                                .isEmpty())
                .findFirst()
                .map(node -> new Placer.Result(List.of(node), ""))
                .orElseGet(() -> siting.place(id, spec, 1, node -> node.equals(former) ? whyNotHere : ""));
        if (result.nodes().isEmpty()) {
            return Optional.of(result.why());
        }
        ledger.allocations.find(Allocation.key(id, former)).ifPresent(old -> put(old.with(old.hold(), true)));
        allocate(wish, result.nodes().getFirst());
        return Optional.empty();
    }

    /** It is held at first. The next round knows whether it may start. */
    private void allocate(Conductor.Wish wish, String node) {
        InstanceId id = wish.id();
        long seq = ledger.draft().seq();
        addressing |= versionOf(wish).spec().inNetworks();
        Allocation allocation = ledger.allocations
                .find(Allocation.key(id, node))
                .orElseGet(() -> new Allocation(
                        id,
                        node,
                        now.millis() + seq,
                        seq,
                        Order.HOLD,
                        0,
                        0,
                        "",
                        false,
                        Allocation.Hold.NOTHING,
                        false));
        order(allocation, new Conductor.Wish(id, Order.HOLD, wish.goal(), false));
        ledger.traces.put(id.project() + "/" + node, node);
        String former = scene.nodes().get(id);
        tell(Event.about(
                        id,
                        instant(),
                        Event.Type.PLACED,
                        former == null ? "placed" : "placed, to replace the copy on " + former)
                .at(0, node));
    }

    private void order(Allocation allocation, Conductor.Wish wish) {
        Goal goal = requireNonNull(wish.goal());
        Version version = versionOf(wish);
        boolean waitsForAddresses =
                addressing && allocation.order() != Order.RUN && version.spec().inNetworks();
        Allocation told = allocation.told(
                waitsForAddresses ? Order.HOLD : wish.order(),
                goal.revision(),
                goal.attempt(),
                version.key(),
                wish.dependencyUnready(),
                ledger.draft().seq());
        if (!told.equals(allocation) || allocation.retired()) {
            ledger.versions.put(version.key(), version.spec());
            Allocation.Hold hold = ledger.contacts
                    .find(allocation.node())
                    .map(contact -> Siting.holdOf(version.spec(), contact))
                    .orElse(Allocation.Hold.NOTHING);
            put(told.with(allocation.hold().and(hold), false));
            siting.settle(wish.id(), allocation.node(), version.spec(), now);
        }
    }

    /** Replicas share one stored spec, which has nothing that would change with their number. */
    private Version versionOf(Conductor.Wish wish) {
        Goal goal = requireNonNull(wish.goal());
        return versions.computeIfAbsent(new Revision(wish.id().name(), goal.revision()), _ -> {
            ServiceSpec spec = FleetSpecs.single(goal.spec(), _ -> true);
            String prefix = Scene.key(goal.id()) + "/";
            return ledger.versions.keys(prefix).stream()
                    .map(key -> new Version(key, ledger.versions.find(key).orElseThrow()))
                    .filter(known -> known.spec().equals(spec))
                    .findFirst()
                    .orElseGet(() ->
                            new Version(prefix + Sha256.of(Json.write(spec)).substring(0, 16), spec));
        });
    }

    private void hinder(Conductor.Wish wish, String reason, boolean blocks) {
        hindered.computeIfAbsent(
                        new Cause(wish.id().name(), new Conductor.Hindrance(reason, blocks)), _ -> new ArrayList<>())
                .add(wish.id().replica());
    }

    private void record() {
        List<Records.Obstacle> obstacles = new ArrayList<>();
        hindered.forEach((cause, replicas) -> {
            obstacles.add(new Records.Obstacle(cause.service(), replicas, cause.hindrance()));
            InstanceId first = new InstanceId(scene.project(), cause.service(), replicas.getFirst());
            Conductor.Hindrance known = scene.hindrances().get(first);
            if (cause.hindrance().blocks() && (known == null || !known.blocks())) {
                tell(Event.about(
                        first,
                        instant(),
                        Event.Type.NOT_PLACED,
                        cause.hindrance().reason()));
            }
        });
        if (obstacles.isEmpty()) {
            ledger.obstacles.remove(scene.project());
        } else {
            ledger.obstacles.put(scene.project(), new Records.Obstacles(obstacles));
        }
    }

    private void put(Allocation allocation) {
        ledger.allocations.put(allocation.key(), allocation);
    }

    private void tell(Event event) {
        ledger.draft().add(event);
    }

    private Instant instant() {
        return Instant.ofEpochMilli(now.millis());
    }
}
