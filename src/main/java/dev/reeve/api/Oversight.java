package dev.reeve.api;

import dev.reeve.logs.Feed;
import dev.reeve.logs.LogQuery;
import dev.reeve.routing.RouteInfo;
import dev.reeve.volume.Volumes;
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

    Status status(@Nullable String project) throws IOException, InterruptedException;

    List<Dependencies> dependencies(@Nullable String project) throws IOException, InterruptedException;

    Outcome start(String project, List<String> services, AgentApi.Mode mode) throws IOException, InterruptedException;

    Outcome restart(String project, List<String> services, AgentApi.Mode mode) throws IOException, InterruptedException;

    Outcome stop(String project, List<String> services, boolean force) throws IOException, InterruptedException;

    void logs(String project, List<String> services, LogQuery query, Feed<LogRecord> feed)
            throws IOException, InterruptedException;

    void events(EventQuery query, Feed<Event> feed) throws IOException, InterruptedException;

    List<Volumes.Info> volumes() throws IOException, InterruptedException;

    /** A fleet has none. */
    List<RouteInfo> routes() throws IOException, InterruptedException;

    /** Only a fleet has any. */
    List<FleetRecords.NodeInfo> nodes() throws IOException, InterruptedException;
}
