package dev.reeve.agent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.Outcome;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.Status;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.Planner;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.Supervisor;
import dev.reeve.logs.Feed;
import dev.reeve.logs.LogEntry;
import dev.reeve.logs.LogFolders;
import dev.reeve.logs.LogQuery;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import dev.reeve.preflight.Finding;
import dev.reeve.preflight.HostChecks;
import dev.reeve.runtime.ServiceRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The operations of the agent in this process. */
final class LocalAgent implements AgentApi {
    private record Begun(Plan plan, Operation operation) {}

    private record Sight(List<InstanceView> views, List<String> alerts) {}

    private final Loop loop;
    private final ServiceRuntime runtime;
    private final Statuses statuses;
    private final LogFolders logs;
    private final Supplier<AgentInfo> info;

    LocalAgent(Loop loop, ServiceRuntime runtime, LogFolders logs, Supplier<AgentInfo> info) {
        this.loop = loop;
        this.runtime = runtime;
        this.statuses = new Statuses(loop, runtime);
        this.logs = logs;
        this.info = info;
    }

    @Override
    public AgentInfo info() throws InterruptedException {
        return loop.ask((_, _) -> info.get());
    }

    @Override
    public List<ProjectInfo> projects() throws InterruptedException {
        return loop.ask((core, _) -> core.supervisor().projects().stream()
                .map(name -> describe(core.supervisor(), name))
                .toList());
    }

    private static ProjectInfo describe(Supervisor supervisor, String project) {
        List<Goal> goals = supervisor.goals(project);
        Map<String, Long> instances = supervisor.views(project).stream()
                .collect(Collectors.groupingBy(view -> Values.name(view.state()), TreeMap::new, Collectors.counting()));
        return new ProjectInfo(project, goals.isEmpty() ? "" : goals.getFirst().owner(), goals.size(), instances);
    }

    @Override
    public Status status(@Nullable String project) throws InterruptedException {
        Sight sight = loop.ask((core, _) -> {
            List<String> projects = project == null ? core.supervisor().projects() : List.of(project);
            return new Sight(
                    projects.stream()
                            .flatMap(name -> core.supervisor().views(name).stream())
                            .toList(),
                    core.alerts());
        });
        return new Status(info.get(), statuses.of(sight.views()), sight.alerts());
    }

    @Override
    public List<Finding> preflight(Project project) throws InterruptedException {
        Set<String> running = loop.ask((core, _) -> core.supervisor().views(project.name()).stream()
                .filter(view -> view.run() != null)
                .map(view -> view.id().name())
                .collect(toSet()));
        return HostChecks.rehearse(
                project, loop.ask((core, _) -> core.admission().reservations().without(project)), running);
    }

    @Override
    public Outcome up(Project project, Reach reach, Mode mode, Progress progress) throws InterruptedException {
        String manifest = project.manifest().toString();
        // Looked up here, because the loop must not wait for a disk. A manifest that is gone was moved or renamed.
        Set<String> claimants = projects().stream()
                .filter(other -> other.name().equals(project.name()) && Files.notExists(Path.of(other.manifest())))
                .map(ProjectInfo::manifest)
                .collect(Collectors.toCollection(HashSet::new));
        claimants.add(manifest);
        return change(project.name(), mode, progress, supervisor -> {
            supervisor.goals(project.name()).stream()
                    .filter(goal -> goal.desire() != Goal.Desire.REMOVED
                            && !claimants.contains(goal.owner())
                            && !reach.takeOver())
                    .findFirst()
                    .ifPresent(goal -> {
                        throw ProjectInfo.ownedElsewhere(project.name(), goal.owner());
                    });
            return new Planner(supervisor, project.name())
                    .up(
                            manifest,
                            project.services(),
                            name -> !reach.whole() || project.defined().contains(name));
        });
    }

    @Override
    public Outcome start(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        return change(
                project,
                mode,
                progress,
                supervisor -> existing(supervisor, project).start(services));
    }

    @Override
    public Outcome restart(String project, List<String> services, Mode mode, Progress progress)
            throws InterruptedException {
        return change(
                project,
                mode,
                progress,
                supervisor -> existing(supervisor, project).restart(services));
    }

    @Override
    public Outcome stop(String project, List<String> services, boolean force, Progress progress)
            throws InterruptedException {
        return change(
                project,
                Mode.WAIT,
                progress,
                supervisor -> existing(supervisor, project).stop(services, force));
    }

    @Override
    public Outcome down(String project, boolean deleteData, Progress progress)
            throws IOException, InterruptedException {
        Outcome outcome = change(project, Mode.WAIT, progress, supervisor -> new Planner(supervisor, project).down());
        if (deleteData && outcome.ok()) {
            logs.delete(project);
        }
        return outcome;
    }

    private Outcome change(String project, Mode mode, Progress progress, Function<Supervisor, Plan> planner)
            throws InterruptedException {
        if (mode == Mode.DRY_RUN) {
            return new Outcome(
                    project,
                    true,
                    loop.ask((core, _) -> planner.apply(core.supervisor())).steps(),
                    List.of(),
                    List.of());
        }
        Waiting waiting = new Waiting(loop, logs, statuses);
        Begun begun = loop.ask((core, now) -> {
            Plan plan = planner.apply(core.supervisor());
            return new Begun(plan, core.carryOut(project, plan, now));
        });
        return waiting.outcome(project, begun.plan(), begun.operation(), mode == Mode.WAIT, progress);
    }

    private static Planner existing(Supervisor supervisor, String project) {
        if (supervisor.goals(project).isEmpty()) {
            String hint = Spelling.hint(project, supervisor.projects());
            throw new RefusedException(
                    RefusedException.Kind.UNKNOWN_PROJECT,
                    "Project " + project + " is not up." + (hint.isEmpty() ? " Start it with `reeve up`." : hint));
        }
        return new Planner(supervisor, project);
    }

    @Override
    public List<ServiceStatus> kill(String project, List<String> services, Signal signal) throws InterruptedException {
        return loop.ask((core, now) -> {
            Set<String> chosen = existing(core.supervisor(), project).chosen(services);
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
                        RefusedException.Kind.CONFLICT,
                        "No signal was sent, because nothing of " + Values.some(idle) + " is running.");
            }
            live.forEach(
                    view -> runtime.signal(view.id(), requireNonNull(view.run()).number(), signal));
            return live.stream().map(view -> ServiceStatus.of(view, now)).toList();
        });
    }

    @Override
    public void boot() throws InterruptedException {
        loop.ask((core, now) -> {
            core.boot(now);
            return true;
        });
    }

    @Override
    public void halt() throws InterruptedException {
        new Waiting(loop, logs, statuses).await(loop.ask(Core::halt), true, List.of(), Progress.NONE);
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, Feed<LogEntry> feed)
            throws IOException, InterruptedException {
        new Streams(loop, logs).logs(project, services, query, feed);
    }

    @Override
    public void events(EventQuery query, Feed<Event> feed) throws IOException, InterruptedException {
        new Streams(loop, logs).events(query, feed);
    }
}
