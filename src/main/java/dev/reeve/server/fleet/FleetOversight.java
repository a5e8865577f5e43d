package dev.reeve.server.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.FleetRecords;
import dev.reeve.api.LogRecord;
import dev.reeve.api.Oversight;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.RouteInfo;
import dev.reeve.api.ServiceDependencies;
import dev.reeve.api.StatusReport;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.host.volume.Volumes;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Oversight of a fleet, within its server. The credential is judged afresh for each operation. */
record FleetOversight(FleetHandler handler, ActiveCalls calls, Credential credential, Scope scope)
        implements Oversight {
    interface Credential {
        FleetUser owner() throws IOException, InterruptedException;
    }

    @Override
    public List<ProjectInfo> projects() throws IOException, InterruptedException {
        return list(new Request.Projects(), ProjectInfo.class);
    }

    @Override
    public StatusReport status(@Nullable String project) throws IOException, InterruptedException {
        return (StatusReport) answer(new Request.Statuses(project), CallPeer.NOBODY);
    }

    @Override
    public List<ServiceDependencies> dependencies(@Nullable String project) throws IOException, InterruptedException {
        return list(new Request.Graph(project), ServiceDependencies.class);
    }

    @Override
    public ChangeResult start(String project, List<String> services, AgentApi.Mode mode)
            throws IOException, InterruptedException {
        return (ChangeResult) answer(new Request.Start(project, services, mode), CallPeer.NOBODY);
    }

    @Override
    public ChangeResult restart(String project, List<String> services, AgentApi.Mode mode)
            throws IOException, InterruptedException {
        return (ChangeResult) answer(new Request.Restart(project, services, mode), CallPeer.NOBODY);
    }

    @Override
    public ChangeResult stop(String project, List<String> services, boolean force)
            throws IOException, InterruptedException {
        return (ChangeResult) answer(new Request.Stop(project, services, force), CallPeer.NOBODY);
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, StreamSink<LogRecord> sink)
            throws IOException, InterruptedException {
        AgentApi.Progress absences = new AgentApi.Progress() {
            @Override
            public void note(String service, String message) {
                try {
                    sink.accept(LogRecord.notice(project, message));
                } catch (IOException readerGone) {
                    // The next flush finds that too.
                }
            }
        };
        answer(
                new Request.Logs(project, services, query),
                CallPeer.of(sink.from(LogRecord::of), LogEntry.class, absences));
    }

    @Override
    public void events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException {
        answer(new Request.Events(query), CallPeer.of(sink, Event.class, AgentApi.Progress.NONE));
    }

    @Override
    public List<Volumes.Info> volumes() throws IOException, InterruptedException {
        return list(new Request.ListVolumes(), Volumes.Info.class);
    }

    @Override
    public List<RouteInfo> routes() throws IOException, InterruptedException {
        answer(new Request.Rights(), CallPeer.NOBODY);
        return List.of();
    }

    @Override
    public List<FleetRecords.NodeInfo> nodes() throws IOException, InterruptedException {
        return list(new Request.Nodes(), FleetRecords.NodeInfo.class);
    }

    private <T> List<T> list(Request request, Class<T> type) throws IOException, InterruptedException {
        return ((List<?>) answer(request, CallPeer.NOBODY))
                .stream().map(type::cast).toList();
    }

    private Object answer(Request request, CallPeer caller) throws IOException, InterruptedException {
        Runnable end = Thread.currentThread()::interrupt;
        try {
            FleetUser who = credential.owner();
            calls.begin(who, end);
            return handler.answer(who, request, caller);
        } catch (RefusedException refused) {
            throw refused.code().deniesAccess()
                    ? new RefusedException(ErrorCode.FORBIDDEN, requireNonNull(refused.getMessage()))
                    : refused;
        } catch (ConnectionLostException outage) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, outage.getMessage() + ".");
        } finally {
            calls.finish(end);
        }
    }
}
