package dev.reeve.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Dependencies;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.FleetRecords;
import dev.reeve.api.LogRecord;
import dev.reeve.api.Outcome;
import dev.reeve.api.Oversight;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.Status;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.logs.Feed;
import dev.reeve.logs.LogEntry;
import dev.reeve.logs.LogQuery;
import dev.reeve.routing.RouteInfo;
import dev.reeve.server.trust.Denial;
import dev.reeve.volume.Volumes;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Party;
import dev.reeve.wire.Severed;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Oversight of a fleet, within its server. The credential is judged afresh for each operation. */
record FleetOversight(Operations operations, Calls calls, Credential credential, Scope scope) implements Oversight {
    interface Credential {
        Operator owner() throws IOException, InterruptedException;
    }

    @Override
    public List<ProjectInfo> projects() throws IOException, InterruptedException {
        return list(new Ask.Projects(), ProjectInfo.class);
    }

    @Override
    public Status status(@Nullable String project) throws IOException, InterruptedException {
        return (Status) answer(new Ask.Statuses(project), Party.NOBODY);
    }

    @Override
    public List<Dependencies> dependencies(@Nullable String project) throws IOException, InterruptedException {
        return list(new Ask.Graph(project), Dependencies.class);
    }

    @Override
    public Outcome start(String project, List<String> services, AgentApi.Mode mode)
            throws IOException, InterruptedException {
        return (Outcome) answer(new Ask.Start(project, services, mode), Party.NOBODY);
    }

    @Override
    public Outcome restart(String project, List<String> services, AgentApi.Mode mode)
            throws IOException, InterruptedException {
        return (Outcome) answer(new Ask.Restart(project, services, mode), Party.NOBODY);
    }

    @Override
    public Outcome stop(String project, List<String> services, boolean force) throws IOException, InterruptedException {
        return (Outcome) answer(new Ask.Stop(project, services, force), Party.NOBODY);
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, Feed<LogRecord> feed)
            throws IOException, InterruptedException {
        AgentApi.Progress absences = new AgentApi.Progress() {
            @Override
            public void note(String service, String message) {
                try {
                    feed.accept(LogRecord.notice(project, message));
                } catch (IOException readerGone) {
                    // The next flush finds that too.
                }
            }
        };
        answer(new Ask.Logs(project, services, query), Party.of(feed.from(LogRecord::of), LogEntry.class, absences));
    }

    @Override
    public void events(EventQuery query, Feed<Event> feed) throws IOException, InterruptedException {
        answer(new Ask.Events(query), Party.of(feed, Event.class, AgentApi.Progress.NONE));
    }

    @Override
    public List<Volumes.Info> volumes() throws IOException, InterruptedException {
        return list(new Ask.ListVolumes(), Volumes.Info.class);
    }

    @Override
    public List<RouteInfo> routes() throws IOException, InterruptedException {
        answer(new Ask.Rights(), Party.NOBODY);
        return List.of();
    }

    @Override
    public List<FleetRecords.NodeInfo> nodes() throws IOException, InterruptedException {
        return list(new Ask.Nodes(), FleetRecords.NodeInfo.class);
    }

    private <T> List<T> list(Ask ask, Class<T> type) throws IOException, InterruptedException {
        return ((List<?>) answer(ask, Party.NOBODY)).stream().map(type::cast).toList();
    }

    private Object answer(Ask ask, Party caller) throws IOException, InterruptedException {
        Runnable end = Thread.currentThread()::interrupt;
        try {
            Operator who = credential.owner();
            calls.begin(who, end);
            return operations.answer(who, ask, caller);
        } catch (Denial denial) {
            throw new RefusedException(RefusedException.Kind.FORBIDDEN, requireNonNull(denial.getMessage()));
        } catch (Severed outage) {
            throw new RefusedException(RefusedException.Kind.UNAVAILABLE, outage.getMessage() + ".");
        } finally {
            calls.finish(end);
        }
    }
}
