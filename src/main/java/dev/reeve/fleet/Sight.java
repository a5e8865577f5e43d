package dev.reeve.fleet;

import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Scene;
import dev.reeve.fleet.scheduler.Scheduler;
import dev.reeve.lifecycle.Conductor;
import dev.reeve.lifecycle.Health;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Sighting;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.spec.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A project, with what its users should know of its nodes.
 *
 * @param nodes where each instance is. A job that completed on a node that has since been removed is on none
 * @param silent those of its nodes that are out of contact
 * @param copies by instance, the nodes that still have one that was replaced
 * @param fault why the project cannot be scheduled
 */
record Sight(
        Scene scene,
        Map<InstanceId, String> nodes,
        Set<String> silent,
        Map<InstanceId, List<String>> copies,
        Optional<String> fault) {
    static Sight of(Ledger ledger, String project) {
        try {
            return read(ledger, project);
        } catch (RuntimeException failure) {
            Map<InstanceId, String> nodes = new HashMap<>();
            ledger.allocations
                    .keys(project + "/")
                    .forEach(key -> nodes.put(Allocation.instanceOf(key), key.substring(key.lastIndexOf('/') + 1)));
            return new Sight(
                    new Scene(project, List.of(), Map.of(), Map.of(), Map.of()),
                    nodes,
                    Set.copyOf(nodes.values().stream()
                            .filter(node -> !ledger.isHeard(node))
                            .toList()),
                    Map.of(),
                    Optional.of(Scheduler.explain(project, failure)));
        }
    }

    private static Sight read(Ledger ledger, String project) {
        Set<String> silent = new HashSet<>();
        Map<InstanceId, List<String>> copies = new HashMap<>();
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            if (!ledger.isHeard(allocation.node()) && !ledger.isRemoved(allocation.node())) {
                silent.add(allocation.node());
            }
            if (allocation.retired()) {
                copies.computeIfAbsent(allocation.id(), _ -> new ArrayList<>()).add(allocation.node());
            }
        }
        Scene scene = Scene.of(ledger, project);
        Map<InstanceId, String> nodes = new HashMap<>(scene.nodes());
        nodes.values().removeIf(ledger::isRemoved);
        return new Sight(scene, nodes, silent, copies, ledger.faultOf(project));
    }

    List<InstanceView> views() {
        if (fault.isEmpty()) {
            return reported();
        }
        try {
            return scene.goals().isEmpty() ? unknown() : reported();
        } catch (RuntimeException | StackOverflowError asInTheScheduler) {
            return unknown();
        }
    }

    private List<InstanceView> reported() {
        return scene.conductor().views().stream().map(this::honest).toList();
    }

    private List<InstanceView> unknown() {
        return nodes.keySet().stream()
                .sorted()
                .map(id -> new InstanceView(
                        id,
                        State.UNKNOWN,
                        Health.NONE,
                        true,
                        InstanceView.Progress.STUCK,
                        null,
                        "its project cannot be scheduled",
                        Moment.NEVER,
                        Sighting.NOTHING.history(),
                        "",
                        false))
                .toList();
    }

    /** What a silent node last said may no longer be so, unless it had come to rest. */
    InstanceView honest(InstanceView view) {
        String node = nodes.get(view.id());
        Conductor.Post post = scene.posts().get(view.id());
        if (node == null
                || post == null
                || !silent.contains(node)
                || view.state() == State.COMPLETED
                || view.state() == State.UNKNOWN
                || (post.acknowledged() && post.sighting().state() == State.STOPPED)) {
            return view;
        }
        return view.as(
                State.UNKNOWN,
                view.wanted() && scene.hindrances().containsKey(view.id()) && post.lost()
                        ? view.reason()
                        : node + " is out of contact; it was "
                                + Values.name(post.sighting().state())
                                + (view.wanted() ? "" : ", and stops when that is back"));
    }

    List<String> warnings(InstanceId id) {
        List<String> warnings = new ArrayList<>();
        Conductor.Hindrance hindrance = scene.hindrances().get(id);
        if (hindrance != null && !hindrance.blocks() && nodes.containsKey(id)) {
            warnings.add(hindrance.reason());
        }
        copies.getOrDefault(id, List.of()).forEach(node -> warnings.add("an earlier copy may still run on " + node));
        return warnings;
    }
}
