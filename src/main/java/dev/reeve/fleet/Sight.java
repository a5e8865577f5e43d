package dev.reeve.fleet;

import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Scene;
import dev.reeve.lifecycle.Conductor;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.spec.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A project, with what its users should know of its nodes.
 *
 * @param silent those of its nodes that are out of contact
 * @param copies by instance, the nodes that still have one that was replaced
 */
record Sight(Scene scene, Set<String> silent, Map<InstanceId, List<String>> copies) {
    static Sight of(Ledger ledger, String project) {
        Set<String> silent = new HashSet<>();
        Map<InstanceId, List<String>> copies = new HashMap<>();
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            if (!ledger.isHeard(allocation.node())) {
                silent.add(allocation.node());
            }
            if (allocation.retired()) {
                copies.computeIfAbsent(allocation.id(), _ -> new ArrayList<>()).add(allocation.node());
            }
        }
        return new Sight(Scene.of(ledger, project), silent, copies);
    }

    List<InstanceView> views() {
        return scene.conductor().views().stream().map(this::honest).toList();
    }

    /** What a silent node last said may no longer be so, unless it had come to rest. */
    InstanceView honest(InstanceView view) {
        String node = scene.nodes().get(view.id());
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
        if (hindrance != null && !hindrance.blocks() && scene.nodes().containsKey(id)) {
            warnings.add(hindrance.reason());
        }
        copies.getOrDefault(id, List.of()).forEach(node -> warnings.add("an earlier copy may still run on " + node));
        return warnings;
    }
}
