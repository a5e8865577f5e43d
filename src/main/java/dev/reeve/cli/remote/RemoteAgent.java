package dev.reeve.cli.remote;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.ContainersApi;
import dev.reeve.api.Diagnosis;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.Finding;
import dev.reeve.api.FleetRecords;
import dev.reeve.api.MembershipApi;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.RoutesApi;
import dev.reeve.api.SecretsApi;
import dev.reeve.api.ServiceDependencies;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.SessionsApi;
import dev.reeve.api.StatusReport;
import dev.reeve.api.VolumesApi;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.LogResumption;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.manifest.Project;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A fleet in an agent's place, so that the same commands serve both.
 *
 * @param node where a volume that is new is to go; null to leave that to the fleet
 */
public record RemoteAgent(
        FleetClient client,
        FleetProjectBuilder shipment,
        @Nullable String node) implements AgentApi {
    static RefusedException onlyOnMachine(String what) {
        return new RefusedException(
                ErrorCode.CONFLICT,
                "A fleet does not offer " + what + ". Do that on one of its machines, with `reeve -H HOST`.");
    }

    @Override
    public AgentApi as(Actor caller) {
        return this;
    }

    @Override
    public List<ProjectInfo> projects() throws InterruptedException {
        return List.of(client.call(new Request.Projects(), ProjectInfo[].class));
    }

    @Override
    public StatusReport status(@Nullable String project) throws InterruptedException {
        StatusReport status = client.call(new Request.Statuses(project), StatusReport.class);
        AgentInfo server = status.agent();
        return new StatusReport(
                new AgentInfo(
                        server.status(),
                        server.pid(),
                        server.version(),
                        server.build(),
                        client.server().toString(),
                        "",
                        true,
                        server.uptimeSeconds(),
                        null),
                status.services(),
                status.alerts());
    }

    @Override
    public List<ServiceDependencies> dependencies(@Nullable String project) throws InterruptedException {
        return List.of(client.call(new Request.Graph(project), ServiceDependencies[].class));
    }

    @Override
    public List<FleetRecords.NodeInfo> nodes() throws InterruptedException {
        return List.of(client.call(new Request.Nodes(), FleetRecords.NodeInfo[].class));
    }

    @Override
    public String metrics() throws InterruptedException {
        return client.call(new Request.Metrics(), String.class);
    }

    @Override
    public ChangeResult up(Project project, Reach reach, Mode mode, Progress progress)
            throws IOException, InterruptedException {
        return change(project.name(), shipment.pack(project, reach, mode, client), mode, progress);
    }

    @Override
    public ChangeResult start(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        return change(project, new Request.Start(project, services, mode), mode, progress);
    }

    @Override
    public ChangeResult restart(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        return change(project, new Request.Restart(project, services, mode), mode, progress);
    }

    @Override
    public ChangeResult stop(String project, List<String> services, boolean force, Progress progress)
            throws InterruptedException {
        return change(project, new Request.Stop(project, services, force), Mode.WAIT, progress);
    }

    @Override
    public ChangeResult down(String project, @Nullable Requester deleteDataFor, Progress progress)
            throws InterruptedException {
        return client.call(
                new Request.Down(project, deleteDataFor != null, deleteDataFor),
                CallPeer.of(progress),
                ChangeResult.class);
    }

    /** Once a server has told of the plan, it is stored, and another need only see it through. */
    private ChangeResult change(String project, Request request, Mode mode, Progress progress)
            throws InterruptedException {
        List<List<Plan.Step>> stored = new ArrayList<>();
        Progress noting = new Progress() {
            @Override
            public void note(String service, String message) {
                progress.note(service, message);
            }

            @Override
            public void planned(List<Plan.Step> steps) {
                if (stored.isEmpty()) {
                    stored.add(steps);
                    progress.planned(steps);
                }
            }

            @Override
            public void update(List<Step> instances) {
                progress.update(instances);
            }
        };
        try {
            return client.stream(
                    request,
                    () -> stored.isEmpty() || mode != Mode.WAIT
                            ? Optional.of(request).filter(Request.Repeatable.class::isInstance)
                            : Optional.of(new Request.Await(project, stored.getFirst())),
                    CallPeer.of(noting),
                    ChangeResult.class);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public List<ServiceStatus> kill(String project, List<String> services, Signal signal) throws InterruptedException {
        return List.of(client.call(new Request.Kill(project, services, signal), ServiceStatus[].class));
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, StreamSink<LogEntry> sink)
            throws IOException, InterruptedException {
        LogResumption resumption = new LogResumption(query, sink);
        client.stream(
                new Request.Logs(project, services, query),
                () -> Optional.of(new Request.Logs(project, services, resumption.rest())),
                CallPeer.of(resumption, LogEntry.class, client.warning()),
                Boolean.class);
    }

    @Override
    public void events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException {
        AtomicReference<EventQuery> rest = new AtomicReference<>(query);
        StreamSink<Event> noting = new StreamSink<>() {
            @Override
            public void accept(Event event) throws IOException {
                sink.accept(event);
                rest.set(new EventQuery(
                        query.project(), query.services(), event.cursor(), query.tail(), query.follow()));
            }

            @Override
            public void caughtUp() throws IOException {
                sink.caughtUp();
            }
        };
        client.stream(
                new Request.Events(query),
                () -> Optional.of(new Request.Events(requireNonNull(rest.get()))),
                CallPeer.of(noting, Event.class, client.warning()),
                Boolean.class);
    }

    @Override
    public SecretsApi secrets() {
        return new RemoteSecrets(client);
    }

    @Override
    public SessionsApi sessions() {
        return new RemoteSessions(client);
    }

    @Override
    public ContainersApi containers() {
        throw onlyOnMachine("images and networks");
    }

    @Override
    public RoutesApi routes() {
        throw onlyOnMachine("routes");
    }

    @Override
    public VolumesApi volumes() {
        return new RemoteVolumes(client, node);
    }

    @Override
    public AgentInfo info() throws InterruptedException {
        return status(null).agent();
    }

    @Override
    public List<Finding> preflight(Project project) {
        throw onlyOnMachine("checks of a host");
    }

    @Override
    public List<Diagnosis> doctor(boolean quick) {
        throw onlyOnMachine("the doctor");
    }

    @Override
    public MembershipApi membership() {
        throw onlyOnMachine("joining and leaving");
    }

    @Override
    public void boot() {
        throw onlyOnMachine("booting");
    }

    @Override
    public void halt() {
        throw onlyOnMachine("halting");
    }
}
