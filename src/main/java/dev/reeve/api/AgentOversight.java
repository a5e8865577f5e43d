package dev.reeve.api;

import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.host.volume.Volumes;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Oversight through an agent's own operations, or those of a fleet in its place. */
public record AgentOversight(AgentApi agent, Scope scope) implements Oversight {
    @Override
    public List<ProjectInfo> projects() throws InterruptedException {
        return agent.projects();
    }

    @Override
    public StatusReport status(@Nullable String project) throws InterruptedException {
        return agent.status(project);
    }

    @Override
    public List<ServiceDependencies> dependencies(@Nullable String project) throws InterruptedException {
        return agent.dependencies(project);
    }

    @Override
    public ChangeResult start(String project, List<String> services, AgentApi.Mode mode) throws InterruptedException {
        return agent.start(project, services, mode, AgentApi.Progress.NONE);
    }

    @Override
    public ChangeResult restart(String project, List<String> services, AgentApi.Mode mode) throws InterruptedException {
        return agent.restart(project, services, mode, AgentApi.Progress.NONE);
    }

    @Override
    public ChangeResult stop(String project, List<String> services, boolean force) throws InterruptedException {
        return agent.stop(project, services, force, AgentApi.Progress.NONE);
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, StreamSink<LogRecord> sink)
            throws IOException, InterruptedException {
        agent.logs(project, services, query, sink.from(LogRecord::of));
    }

    @Override
    public void events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException {
        agent.events(query, sink);
    }

    @Override
    public List<Volumes.Info> volumes() throws IOException, InterruptedException {
        return agent.volumes().volumes();
    }

    @Override
    public List<RouteInfo> routes() throws IOException {
        return scope.fleet() ? List.of() : agent.routes().list();
    }

    @Override
    public List<FleetRecords.NodeInfo> nodes() throws InterruptedException {
        return agent.nodes();
    }
}
