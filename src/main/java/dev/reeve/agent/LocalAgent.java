package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.preflight.Doctor;
import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.ContainersApi;
import dev.reeve.api.Diagnosis;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.Finding;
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
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.ConvergenceWait;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.ManifestChange;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.host.image.ImageIndex;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The operations of the agent in this process, for one caller. */
record LocalAgent(
        Parts parts, SessionOperations allSessions, MembershipApi membership, Supplier<AgentInfo> facts, Actor who)
        implements AgentApi {
    private record Sight(StatusSnapshot statuses, List<String> alerts) {}

    @Override
    public AgentApi as(Actor caller) {
        return new LocalAgent(parts, allSessions, membership, facts, caller);
    }

    @Override
    public AgentInfo info() throws InterruptedException {
        return parts.loop().ask((core, _) -> {
            core.checkStore(); // the caller may be about to open it
            return facts.get();
        });
    }

    @Override
    public List<ProjectInfo> projects() throws InterruptedException {
        return parts.loop()
                .ask((core, _) -> core.supervisor().projects().stream()
                        .map(name -> ProjectInfo.of(
                                name,
                                core.supervisor().goals(name),
                                core.supervisor().views(name)))
                        .toList());
    }

    @Override
    public StatusReport status(@Nullable String project) throws InterruptedException {
        Sight sight = parts.loop().ask((core, _) -> {
            List<String> projects = project == null ? core.supervisor().projects() : List.of(project);
            List<InstanceView> views = projects.stream()
                    .flatMap(name -> core.supervisor().views(name).stream())
                    .toList();
            return new Sight(StatusSnapshot.of(core, views), core.alerts());
        });
        return new StatusReport(
                facts.get(),
                sight.statuses().measure(parts),
                Stream.of(
                                sight.alerts().stream(),
                                parts.containers().fabric().alert().stream(),
                                ImageIndex.alert(parts.checks().capabilities().home()).stream(),
                                parts.routeOperations().router().alerts().stream(),
                                membership.contact().stream().flatMap(contact -> contact.alerts().stream()))
                        .flatMap(alerts -> alerts)
                        .toList());
    }

    @Override
    public List<ServiceDependencies> dependencies(@Nullable String project) throws InterruptedException {
        return parts.loop()
                .ask((core, _) -> ServiceDependencies.of(core.goals()
                        .filter(goal -> project == null || goal.project().equals(project))));
    }

    @Override
    public String metrics() throws IOException, InterruptedException {
        return AgentMetrics.of(
                status(null),
                parts.loop().ask((core, _) -> core.counters().read()),
                allSessions.count(),
                membership.contact(),
                parts.routeOperations().router().latest(),
                new AgentMetrics.Storage(
                        parts.loop().ask((core, _) -> core.watchDisks()),
                        parts.containers().store().bytes(),
                        parts.settings().images().maxSize().bytes()));
    }

    @Override
    public List<Diagnosis> doctor(boolean quick) throws InterruptedException {
        List<Diagnosis> found = new ArrayList<>();
        parts.loop().ask((core, _) -> core.diagnoseStore()).ifPresent(found::add);
        found.addAll(Doctor.examine(parts.checks(), quick));
        return found;
    }

    @Override
    public List<Finding> preflight(Project project) throws IOException, InterruptedException {
        List<String> orphans = parts.loop()
                .ask((core, _) -> new ManifestChange(
                                OwnershipCheck.ownerOf(core, project.name()).orElse(null),
                                project.outline(),
                                core.supervisor().goals(project.name()),
                                new ManifestChange.Scope(true, false, true))
                        .orphans().stream().map(ManifestChange.Orphan::service).toList());
        Project pinned = parts.installs().installer().pinKnown(project).keeping(orphans);
        List<Finding> findings = new ArrayList<>(parts.checks()
                .rehearse(
                        pinned,
                        parts.loop()
                                .ask((core, _) ->
                                        core.admission().reservations().copy())));
        for (ServiceSpec spec : project.services()) {
            for (SecretUse use : spec.provisions().secrets()) {
                SecretSource source = requireNonNull(project.secrets().get(use.name()));
                parts.loop()
                        .ask((core, _) -> core.vault().objectionTo(source))
                        .ifPresent(objection -> findings.add(
                                new Finding(spec.name(), Finding.Check.SECRETS, Finding.Weight.ERROR, objection)));
            }
        }
        return findings;
    }

    @Override
    public ChangeResult up(Project project, Reach reach, Mode mode, Progress progress)
            throws IOException, InterruptedException {
        try (PendingUps.Ticket ticket = parts.ups().begin(project.name())) {
            return new UpOperation(parts, who, project, reach, ticket).run(mode, progress);
        }
    }

    @Override
    public ChangeResult start(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        return change(project, mode, progress, planner -> planner.start(services));
    }

    @Override
    public ChangeResult restart(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        new RestartCheck(parts, project).check(services, mode != Mode.DRY_RUN);
        return change(project, mode, progress, planner -> planner.restart(services));
    }

    @Override
    public ChangeResult stop(String project, List<String> services, boolean force, Progress progress)
            throws InterruptedException {
        return change(project, Mode.WAIT, progress, planner -> {
            Plan plan = planner.stop(services, force);
            parts.ups().overtakeAll(project);
            return plan;
        });
    }

    private ChangeResult change(String project, Mode mode, Progress progress, Function<Planner, Plan> command)
            throws InterruptedException {
        ChangeResult outcome = new ChangeExecutor(parts)
                .change(
                        project,
                        mode,
                        progress,
                        supervisor -> command.apply(ChangeExecutor.existing(supervisor, project)));
        return mode == Mode.WAIT ? parts.routeOperations().concluded(outcome, progress) : outcome;
    }

    @Override
    public ChangeResult down(String project, @Nullable Requester deleteDataFor, Progress progress)
            throws IOException, InterruptedException {
        DownOperation down = new DownOperation(parts, allSessions, project);
        return deleteDataFor == null ? down.run(progress) : down.runWithData(deleteDataFor, progress);
    }

    @Override
    public List<ServiceStatus> kill(String project, List<String> services, Signal signal) throws InterruptedException {
        StatusSnapshot signalled = parts.loop().ask((core, _) -> {
            Set<String> chosen =
                    ChangeExecutor.existing(core.supervisor(), project).chosenWithUnmanaged(services);
            List<InstanceView> live = core.supervisor().views(project).stream()
                    .filter(view -> chosen.contains(view.id().name())
                            && view.run() != null
                            && view.run().pid() != 0)
                    .toList();
            List<String> idle = services.stream()
                    .filter(name ->
                            live.stream().noneMatch(view -> view.id().name().equals(name)))
                    .toList();
            if (!idle.isEmpty()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "No signal was sent, because nothing of " + Values.some(idle) + " is running.");
            }
            live.forEach(view ->
                    parts.runtime().signal(view.id(), requireNonNull(view.run()).number(), signal));
            return StatusSnapshot.of(core, live);
        });
        return signalled.measure(parts);
    }

    @Override
    public SecretsApi secrets() {
        return new SecretOperations(parts, who);
    }

    @Override
    public SessionsApi sessions() {
        return allSessions.as(who);
    }

    @Override
    public ContainersApi containers() {
        return parts.containers();
    }

    @Override
    public VolumesApi volumes() {
        return new LocalVolumes(parts.containers(), parts.deletions().volumeMakers());
    }

    @Override
    public RoutesApi routes() {
        return parts.routeOperations();
    }

    @Override
    public void boot() throws InterruptedException {
        parts.loop().ask((core, now) -> {
            core.boot(now);
            return true;
        });
    }

    @Override
    public void halt() throws InterruptedException {
        allSessions.endAll();
        List<ConvergenceWait.Failure> failures = new ChangeWaiter(parts, Instant.now())
                .await(parts.loop().ask(AgentState::halt), true, List.of(), Progress.NONE);
        if (!failures.isEmpty()) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    failures.getFirst().id() + " " + failures.getFirst().reason() + ". Then run this again.");
        }
        parts.routeOperations().router().halt();
        parts.containers().fabric().halt();
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, StreamSink<LogEntry> sink)
            throws IOException, InterruptedException {
        new StreamOperations(parts.loop(), parts.logs()).logs(project, services, query, sink);
    }

    @Override
    public void events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException {
        new StreamOperations(parts.loop(), parts.logs()).events(query, sink);
    }
}
