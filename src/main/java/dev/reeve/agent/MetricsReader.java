package dev.reeve.agent;

import dev.reeve.agent.node.FleetMembership;
import dev.reeve.agent.routing.Router;
import dev.reeve.api.StatusReport;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.image.LocalImages;
import java.io.IOException;

/** Collects the values for one scrape of the agent's metrics. */
record MetricsReader(
        EventLoop loop,
        SessionOperations sessions,
        FleetMembership membership,
        Router router,
        LocalImages images,
        ByteSize imageLimit) {
    String scrape(StatusReport status) throws IOException, InterruptedException {
        return AgentMetrics.of(
                status,
                loop.ask((state, _) -> state.counters().read()),
                sessions.count(),
                membership.contact(),
                router.latest(),
                new AgentMetrics.Storage(
                        loop.ask((state, _) -> state.watchDisks()), images.bytes(), imageLimit.bytes()));
    }
}
