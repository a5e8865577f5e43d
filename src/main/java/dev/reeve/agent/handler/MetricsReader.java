package dev.reeve.agent.handler;

import dev.reeve.agent.loop.EventLoop;
import dev.reeve.agent.node.FleetMembership;
import dev.reeve.agent.routing.Router;
import dev.reeve.api.StatusReport;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.image.LocalImages;
import java.io.IOException;

/** Collects the values for one scrape of the agent's metrics. */
public record MetricsReader(
        EventLoop loop,
        SessionOperations sessions,
        FleetMembership membership,
        Router router,
        LocalImages images,
        ByteSize imageLimit) {
    String scrape(StatusReport status) throws IOException, InterruptedException {
        return AgentMetrics.of(
                status,
                loop.call((state, _) -> state.counters().snapshot()),
                sessions.count(),
                membership.status(),
                router.latest(),
                new AgentMetrics.Storage(
                        loop.call((state, _) -> state.checkDisks()), images.bytes(), imageLimit.bytes()));
    }
}
