package dev.reeve.agent.assignment;

import dev.reeve.agent.loop.AllocationStatusQueue;
import dev.reeve.agent.loop.Assignments;
import dev.reeve.agent.loop.EventLoop;
import dev.reeve.agent.loop.PendingAllocation;
import dev.reeve.agent.node.NodeWorkload;
import dev.reeve.agent.store.EventTable;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.wire.LinkMessage;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.placement.NodeOffer;
import dev.reeve.host.network.Networks;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Gives the node's fleet connection access to this agent. */
public record AgentWorkload(
        EventLoop loop,
        Networks networks,
        NodeCapabilities capabilities,
        AssignmentPreparer preparer,
        AllocationStatusQueue statusQueue)
        implements NodeWorkload {
    private static final EventQuery ALL_EVENTS = new EventQuery(null, List.of(), null, 0, false);
    private static final Duration PAUSE = Duration.ofMillis(50);

    @Override
    public void observe(Connectivity connectivity) throws InterruptedException {
        loop.call((state, now) -> {
            state.assignments().observe(connectivity);
            List<String> projects = state.goals()
                    .filter(goal -> goal.allocated() != null)
                    .map(Goal::project)
                    .distinct()
                    .toList();
            projects.forEach(project -> new AssignmentGoals(state, project).followConnectivity(now));
            return true;
        });
    }

    @Override
    public LinkMessage.Cursor cursor() throws InterruptedException {
        return loop.call((state, _) -> state.assignments().cursor());
    }

    @Override
    public boolean accept(LinkMessage.Delivery delivery) throws InterruptedException {
        List<PendingAllocation.Stored> assignments = delivery.assignments().stream()
                .map(given -> PendingAllocation.Stored.of(given, delivery.secrets()))
                .toList();
        Map<LinkMessage.Secret, SecretValue> secrets = new HashMap<>();
        delivery.secrets().forEach(secret -> secrets.put(secret, SecretValue.ofBase64(secret.base64())));
        boolean complete = loop.call((state, _) -> {
            WriteBatch intent = new WriteBatch();
            for (Map.Entry<LinkMessage.Secret, SecretValue> secret : secrets.entrySet()) {
                state.vault()
                        .putVersion(
                                Assignments.SECRETS + secret.getKey().name(),
                                secret.getKey().stamp(),
                                secret.getValue(),
                                intent);
            }
            state.store(state.assignments().changesFor(delivery, assignments), intent);
            // A server that sends one again has not received its status.
            assignments.forEach(
                    stored -> statusQueue.changed(stored.assignment().id()));
            return state.assignments().digest() == delivery.digest();
        });
        preparer.wake();
        wake();
        return complete;
    }

    @Override
    public void reportAll() throws InterruptedException {
        loop.call((state, _) -> {
            state.assignments().all().forEach(pending -> statusQueue.changed(pending.id()));
            return true;
        });
    }

    @Override
    public LinkMessage.Reports takeReports(long eventCursor, Instant since) throws InterruptedException {
        LinkMessage.Reports news = loop.call((state, now) -> {
            // A cursor past the newest belongs to a store that this machine no longer has.
            EventTable.Page page =
                    state.events().after(eventCursor > state.events().start(ALL_EVENTS) ? 0 : eventCursor, ALL_EVENTS);
            if (page.more()) {
                wake();
            }
            List<Event> events = page.events().stream()
                    .filter(event -> !event.time().isBefore(since)
                            && (event.project() == null
                                    || (event.service() != null
                                            && state.assignments().ownsProject(event.project()))))
                    .toList();
            return new LinkMessage.Reports(now, statusQueue.take(state.supervisor()), events, page.upTo());
        });
        Map<String, Networks.Endpoints> places = news.standings().isEmpty() ? Map.of() : networks.endpoints();
        return new LinkMessage.Reports(
                EventLoop.now(),
                news.standings().stream()
                        .map(status -> Optional.ofNullable(places.get(LaunchRecord.nameOf(status.id())))
                                .filter(_ -> status.refusal().isEmpty() || !status.gone())
                                .map(place -> status.at(place.addresses()))
                                .orElse(status))
                        .toList(),
                news.events(),
                news.eventCursor());
    }

    @Override
    public void awaitReports(Duration limit) throws InterruptedException {
        statusQueue.await(limit);
    }

    @Override
    public void wake() {
        statusQueue.wake();
    }

    @Override
    public NodeOffer offer() throws IOException, InterruptedException {
        return capabilities.offer();
    }

    @Override
    public OverlayInputs overlayInputs() throws InterruptedException {
        return loop.call((state, _) -> state.assignments().overlayInputs());
    }

    @Override
    public void abandon() throws InterruptedException {
        loop.call((state, now) -> {
            state.abandonAssignments(now);
            return true;
        });
    }

    @Override
    public void removeAll() throws InterruptedException {
        loop.call((state, _) -> {
            state.store(state.assignments().changesForLeaving(), new WriteBatch());
            return true;
        });
        preparer.wake();
        while (loop.call((state, _) -> state.goals().anyMatch(goal -> goal.allocated() != null))) {
            Thread.sleep(PAUSE);
        }
    }
}
