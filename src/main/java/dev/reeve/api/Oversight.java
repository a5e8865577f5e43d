package dev.reeve.api;

import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.host.volume.Volumes;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Watching services and starting or stopping them: what an agent and a fleet both offer to the HTTP API, GraphQL, the
 * dashboard and {@code top}. Refusals are as in {@link AgentApi}, and a null project stands for all.
 */
public interface Oversight {
    /** What is overseen, and whether this caller may only read. */
    record Scope(boolean fleet, boolean readOnly) {
        public static final Scope AGENT = new Scope(false, false);
    }

    Scope scope();

    List<ProjectInfo> projects() throws IOException, InterruptedException;

    StatusReport status(@Nullable String project) throws IOException, InterruptedException;

    List<ServiceDependencies> dependencies(@Nullable String project) throws IOException, InterruptedException;

    ChangeResult start(String project, List<String> services, AgentApi.Mode mode)
            throws IOException, InterruptedException;

    ChangeResult restart(String project, List<String> services, AgentApi.Mode mode)
            throws IOException, InterruptedException;

    ChangeResult stop(String project, List<String> services, boolean force) throws IOException, InterruptedException;

    void logs(String project, List<String> services, LogQuery query, StreamSink<LogRecord> sink)
            throws IOException, InterruptedException;

    void events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException;

    List<Volumes.Info> volumes() throws IOException, InterruptedException;

    /** A fleet has none. */
    List<RouteInfo> routes() throws IOException, InterruptedException;

    /** Only a fleet has any. */
    List<FleetRecords.NodeInfo> nodes() throws IOException, InterruptedException;
}
