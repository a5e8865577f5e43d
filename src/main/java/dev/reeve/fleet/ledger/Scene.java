package dev.reeve.fleet.ledger;

import dev.reeve.lifecycle.Conductor;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.ServiceId;
import dev.reeve.lifecycle.Sighting;
import dev.reeve.lifecycle.State;
import dev.reeve.wire.Standing;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One project as the ledger has it at one moment. Any thread may use it.
 *
 * @param nodes where each instance is, not counting copies that have been replaced
 */
public record Scene(
        String project,
        List<Goal> goals,
        Map<InstanceId, Conductor.Post> posts,
        Map<InstanceId, Conductor.Hindrance> hindrances,
        Map<InstanceId, String> nodes) {
    public static Scene of(Ledger ledger, String project) {
        Map<InstanceId, Conductor.Post> posts = new HashMap<>();
        Map<InstanceId, String> nodes = new HashMap<>();
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            if (!allocation.retired()) {
                Optional<Standing> standing = ledger.standings.find(allocation.key());
                nodes.put(allocation.id(), allocation.node());
                posts.put(
                        allocation.id(),
                        new Conductor.Post(
                                allocation.order(),
                                allocation.revision(),
                                standing.isPresent() && standing.get().generation() == allocation.generation(),
                                standing.map(Standing::sighting).orElse(Sighting.NOTHING),
                                ledger.presenceOf(allocation.node()) == Contact.Presence.SILENT,
                                ledger.presenceOf(allocation.node()) == Contact.Presence.LOST,
                                standing.isPresent() && standing.get().generation() == Ledger.OUTDATED));
            }
        }
        Map<InstanceId, Conductor.Hindrance> hindrances = new HashMap<>();
        for (Records.Obstacle obstacle :
                ledger.obstacles.find(project).map(Records.Obstacles::all).orElse(List.of())) {
            obstacle.replicas()
                    .forEach(replica ->
                            hindrances.put(new InstanceId(project, obstacle.service(), replica), obstacle.hindrance()));
        }
        return new Scene(project, ledger.goals.under(project + "/"), posts, hindrances, nodes);
    }

    public static String key(ServiceId id) {
        return id.project() + "/" + id.name();
    }

    /** See {@link Sighting#staysFailed}. */
    public boolean staysFailed(InstanceId id) {
        Conductor.Post post = posts.get(id);
        return post != null
                && post.sighting().state() == State.FAILED
                && post.order().wantsRun()
                && goals.stream()
                        .anyMatch(goal -> goal.id().equals(id.service())
                                && post.sighting().staysFailed(goal));
    }

    public Conductor conductor() {
        return new Conductor(project, goals, posts, hindrances);
    }
}
