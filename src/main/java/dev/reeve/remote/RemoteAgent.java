package dev.reeve.remote;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.ContainersApi;
import dev.reeve.api.Dependencies;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.FleetRecords;
import dev.reeve.api.MembershipApi;
import dev.reeve.api.Outcome;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.RoutesApi;
import dev.reeve.api.SecretsApi;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.SessionsApi;
import dev.reeve.api.Status;
import dev.reeve.api.VolumesApi;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.Requester;
import dev.reeve.logs.Feed;
import dev.reeve.logs.LogEntry;
import dev.reeve.logs.LogQuery;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.preflight.Diagnosis;
import dev.reeve.preflight.Finding;
import dev.reeve.wire.Ask;
import dev.reeve.wire.LogResumption;
import dev.reeve.wire.Party;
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
        FleetClient client, Shipment shipment, @Nullable String node) implements AgentApi {
    static RefusedException onlyOnMachine(String what) {
        return new RefusedException(
                RefusedException.Kind.CONFLICT,
                "A fleet does not offer " + what + ". Do that on one of its machines, with `reeve -H HOST`.");
    }

    @Override
    public AgentApi as(Actor caller) {
        return this;
    }

    @Override
    public List<ProjectInfo> projects() throws InterruptedException {
        return List.of(client.call(new Ask.Projects(), ProjectInfo[].class));
    }

    @Override
    public Status status(@Nullable String project) throws InterruptedException {
        Status status = client.call(new Ask.Statuses(project), Status.class);
        AgentInfo server = status.agent();
        return new Status(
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
    public List<Dependencies> dependencies(@Nullable String project) throws InterruptedException {
        return List.of(client.call(new Ask.Graph(project), Dependencies[].class));
    }

    @Override
    public List<FleetRecords.NodeInfo> nodes() throws InterruptedException {
        return List.of(client.call(new Ask.Nodes(), FleetRecords.NodeInfo[].class));
    }

    @Override
    public String metrics() throws InterruptedException {
        return client.call(new Ask.Metrics(), String.class);
    }

    @Override
    public Outcome up(Project project, Reach reach, Mode mode, Progress progress)
            throws IOException, InterruptedException {
        return change(project.name(), shipment.pack(project, reach, mode, client), mode, progress);
    }

    @Override
    public Outcome start(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        return change(project, new Ask.Start(project, services, mode), mode, progress);
    }

    @Override
    public Outcome restart(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        return change(project, new Ask.Restart(project, services, mode), mode, progress);
    }

    @Override
    public Outcome stop(String project, List<String> services, boolean force, Progress progress)
            throws InterruptedException {
        return change(project, new Ask.Stop(project, services, force), Mode.WAIT, progress);
    }

    @Override
    public Outcome down(String project, @Nullable Requester deleteDataFor, Progress progress)
            throws InterruptedException {
        return client.call(
                new Ask.Down(project, deleteDataFor != null, deleteDataFor), Party.of(progress), Outcome.class);
    }

    /** Once a server has told of the plan, it is stored, and another need only see it through. */
    private Outcome change(String project, Ask ask, Mode mode, Progress progress) throws InterruptedException {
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
                    ask,
                    () -> stored.isEmpty() || mode != Mode.WAIT
                            ? Optional.of(ask).filter(Ask.Repeatable.class::isInstance)
                            : Optional.of(new Ask.Await(project, stored.getFirst())),
                    Party.of(noting),
                    Outcome.class);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public List<ServiceStatus> kill(String project, List<String> services, Signal signal) throws InterruptedException {
        return List.of(client.call(new Ask.Kill(project, services, signal), ServiceStatus[].class));
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, Feed<LogEntry> feed)
            throws IOException, InterruptedException {
        LogResumption resumption = new LogResumption(query, feed);
        client.stream(
                new Ask.Logs(project, services, query),
                () -> Optional.of(new Ask.Logs(project, services, resumption.rest())),
                Party.of(resumption, LogEntry.class, client.warning()),
                Boolean.class);
    }

    @Override
    public void events(EventQuery query, Feed<Event> feed) throws IOException, InterruptedException {
        AtomicReference<EventQuery> rest = new AtomicReference<>(query);
        Feed<Event> noting = new Feed<>() {
            @Override
            public void accept(Event event) throws IOException {
                feed.accept(event);
                rest.set(new EventQuery(
                        query.project(), query.services(), event.cursor(), query.tail(), query.follow()));
            }

            @Override
            public void caughtUp() throws IOException {
                feed.caughtUp();
            }
        };
        client.stream(
                new Ask.Events(query),
                () -> Optional.of(new Ask.Events(requireNonNull(rest.get()))),
                Party.of(noting, Event.class, client.warning()),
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
