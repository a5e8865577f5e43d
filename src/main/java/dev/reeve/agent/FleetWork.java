package dev.reeve.agent;

import dev.reeve.agent.store.Batch;
import dev.reeve.agent.store.EventTable;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.lifecycle.Goal;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.network.Networks;
import dev.reeve.node.Workload;
import dev.reeve.placement.Offer;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.wire.Message;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** This agent, as its link to a fleet sees it. */
record FleetWork(Parts parts, Preparer preparer, Standings standings) implements Workload {
    private static final EventQuery ALL_EVENTS = new EventQuery(null, List.of(), null, 0, false);
    private static final Duration PAUSE = Duration.ofMillis(50);

    @Override
    public void observe(Connectivity connectivity) throws InterruptedException {
        parts.loop().ask((core, now) -> {
            core.assignments().observe(connectivity);
            List<String> projects = core.goals()
                    .filter(goal -> goal.allocated() != null)
                    .map(Goal::project)
                    .distinct()
                    .toList();
            projects.forEach(project -> new FleetGoals(core, project).followConnectivity(now));
            return true;
        });
    }

    @Override
    public Message.Cursor cursor() throws InterruptedException {
        return parts.loop().ask((core, _) -> core.assignments().cursor());
    }

    @Override
    public boolean take(Message.Delivery delivery) throws InterruptedException {
        List<Held.Stored> assignments = delivery.assignments().stream()
                .map(given -> Held.Stored.of(given, delivery.secrets()))
                .toList();
        Map<Message.Secret, SecretValue> secrets = new HashMap<>();
        delivery.secrets().forEach(secret -> secrets.put(secret, SecretValue.ofBase64(secret.base64())));
        boolean complete = parts.loop().ask((core, _) -> {
            Batch intent = new Batch();
            for (Map.Entry<Message.Secret, SecretValue> secret : secrets.entrySet()) {
                core.vault()
                        .keep(
                                Assignments.SECRETS + secret.getKey().name(),
                                secret.getKey().stamp(),
                                secret.getValue(),
                                intent);
            }
            core.store(core.assignments().changesFor(delivery, assignments), intent);
            // A server that sends one again has not heard what became of it.
            assignments.forEach(stored -> standings.changed(stored.assignment().id()));
            return core.assignments().digest() == delivery.digest();
        });
        preparer.stir();
        stir();
        return complete;
    }

    @Override
    public void reportAll() throws InterruptedException {
        parts.loop().ask((core, _) -> {
            core.assignments().all().forEach(held -> standings.changed(held.id()));
            return true;
        });
    }

    @Override
    public Message.Reports news(long eventCursor, Instant since) throws InterruptedException {
        Message.Reports news = parts.loop().ask((core, now) -> {
            // A cursor past the newest is of a store that this machine no longer has.
            EventTable.Page page =
                    core.events().after(eventCursor > core.events().start(ALL_EVENTS) ? 0 : eventCursor, ALL_EVENTS);
            if (page.more()) {
                stir();
            }
            List<Event> events = page.events().stream()
                    .filter(event -> !event.time().isBefore(since)
                            && (event.project() == null
                                    || (event.service() != null
                                            && core.assignments().ownsProject(event.project()))))
                    .toList();
            return new Message.Reports(now, standings.take(core.supervisor()), events, page.upTo());
        });
        Map<String, Networks.Whereabouts> places = news.standings().isEmpty()
                ? Map.of()
                : parts.containers().fabric().whereabouts();
        return new Message.Reports(
                Loop.now(),
                news.standings().stream()
                        .map(standing -> Optional.ofNullable(places.get(RunNote.nameOf(standing.id())))
                                .filter(_ -> standing.refusal().isEmpty() || !standing.gone())
                                .map(place -> standing.at(place.addresses()))
                                .orElse(standing))
                        .toList(),
                news.events(),
                news.eventCursor());
    }

    @Override
    public void awaitNews(Duration limit) throws InterruptedException {
        standings.await(limit);
    }

    @Override
    public void stir() {
        standings.stir();
    }

    @Override
    public Offer offer() throws IOException, InterruptedException {
        return Offers.of(parts);
    }

    @Override
    public Surroundings surroundings() throws InterruptedException {
        return parts.loop().ask((core, _) -> core.assignments().surroundings());
    }

    @Override
    public void abandon() throws InterruptedException {
        parts.loop().ask((core, now) -> {
            core.abandonAssignments(now);
            return true;
        });
    }

    @Override
    public void giveUp() throws InterruptedException {
        parts.loop().ask((core, _) -> {
            core.store(core.assignments().changesForLeaving(), new Batch());
            return true;
        });
        preparer.stir();
        while (parts.loop().ask((core, _) -> core.goals().anyMatch(goal -> goal.allocated() != null))) {
            Thread.sleep(PAUSE);
        }
    }
}
