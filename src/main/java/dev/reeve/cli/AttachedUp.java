package dev.reeve.cli;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.Progress;
import dev.reeve.api.ServiceDependencies;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.LogRequest;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.StatusRequest;
import dev.reeve.api.request.UpOptions;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.progress.AttachedServices;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** {@code up --attach}: shows the logs until Ctrl-C, which stops its {@link AttachedServices}, or until all have ended by themselves. */
final class AttachedUp {
    private static final Duration POLL_PAUSE = Duration.ofMillis(200);
    private static final Duration LAST_LINES_TIMEOUT = Duration.ofSeconds(10);

    private final CommandEnvironment context;
    private final Project project;
    private final UpOptions options;
    private final List<String> names;
    private final List<String> requested;
    private final Instant began = Instant.now();
    private final CountDownLatch interrupted = new CountDownLatch(1);
    private final Semaphore caughtUp = new Semaphore(0);

    /** {@code requested} is empty for the whole project. */
    AttachedUp(CommandEnvironment context, Project project, UpOptions options, List<String> requested) {
        this.context = context;
        this.project = project;
        this.options = options;
        this.names = project.services().stream()
                .filter(spec -> spec.policy().replicas() > 0)
                .map(ServiceSpec::name)
                .toList();
        this.requested = requested.isEmpty() ? names : requested;
    }

    int run() throws IOException, InterruptedException {
        RequestHandler agent = context.agent();
        // Ctrl-C during a download is left to end the command, since nothing has been started yet.
        boolean mayDownload = project.services().stream().anyMatch(ServiceSpec::needsFetching);
        if (!mayDownload) {
            context.caller().interrupts().accept(interrupted::countDown);
        }
        Set<String> ranBefore = agent.handle(new StatusRequest.Status(project.name())).services().stream()
                .filter(service -> AttachedServices.needsDependencies(service.state()))
                .map(ServiceStatus::name)
                .collect(toSet());
        ChangeResult begun = agent.handle(
                new ProjectRequest.Up(project, options, ChangeMode.NO_WAIT), new ProgressView(context, false));
        ChangeCommand.noteOrphans(context.console(), begun);
        if (mayDownload) {
            context.caller().interrupts().accept(interrupted::countDown);
        }
        if (names.isEmpty()) {
            return 0;
        }
        Thread logs = Threads.platform("logs").start(this::showLogs);
        try {
            int code = watch(AttachedServices.of(requested, ranBefore, begun.plan()), begun.plan());
            awaitLastLines();
            return code;
        } finally {
            logs.interrupt();
            logs.join();
        }
    }

    private int watch(AttachedServices attached, List<Plan.Step> plan) throws IOException, InterruptedException {
        Set<String> removed = plan.stream()
                .filter(step -> step.action() == Plan.Action.REMOVE)
                .map(Plan.Step::service)
                .collect(toSet());
        ProgressView progress = new ProgressView(context, false);
        do {
            List<ServiceStatus> all = context.agent()
                    .handle(new StatusRequest.Status(project.name()))
                    .services();
            boolean removing = all.stream().anyMatch(service -> removed.contains(service.name()));
            List<ServiceStatus> services = all.stream()
                    .filter(service -> names.contains(service.name()))
                    .toList();
            progress.update(services.stream()
                    .map(service -> new Progress.Step(service, false, false))
                    .toList());
            // What still waits, when nothing is left that could change, waits for good.
            if (!removing
                    && services.stream()
                            .noneMatch(service ->
                                    service.state().isActive() || service.state() == InstanceState.BACKING_OFF)) {
                return services.stream()
                                .anyMatch(service -> service.state() == InstanceState.FAILED
                                        || service.state() == InstanceState.WAITING)
                        ? ErrorCode.SERVICE_FAILED.exitCode()
                        : 0;
            }
        } while (!interrupted.await(POLL_PAUSE.toMillis(), TimeUnit.MILLISECONDS));
        context.console().note("Stopping. Press Ctrl-C again to leave while that goes on.");
        return stop(attached, progress) ? 0 : ErrorCode.SERVICE_FAILED.exitCode();
    }

    /** Never forced, so the agent refuses if a dependent has started since the look, which then counts too. */
    private boolean stop(AttachedServices attached, ProgressView progress) throws IOException, InterruptedException {
        RequestHandler agent = context.agent();
        List<ServiceStatus> services =
                agent.handle(new StatusRequest.Status(project.name())).services();
        Set<String> present = services.stream().map(ServiceStatus::name).collect(toSet());
        Set<String> live = services.stream()
                .filter(service -> AttachedServices.needsDependencies(service.state()))
                .map(ServiceStatus::name)
                .collect(toCollection(HashSet::new));
        while (true) {
            List<String> unneeded = attached.toStop(dependencyGraph(), live).stream()
                    .filter(present::contains)
                    .toList();
            try {
                // Without names, a stop is of the whole project.
                boolean stopped = unneeded.isEmpty()
                        || agent.handle(new ProjectRequest.Stop(project.name(), unneeded, false), progress)
                                .ok();
                noteLeft(names.stream()
                        .filter(name -> live.contains(name) && !unneeded.contains(name))
                        .toList());
                return stopped;
            } catch (RefusedException refused) {
                if (!live.addAll(refused.dependents())) {
                    throw refused;
                }
            }
        }
    }

    private DependencyGraph dependencyGraph() throws IOException, InterruptedException {
        return new DependencyGraph(context.agent().handle(new StatusRequest.Dependencies(project.name())).stream()
                .collect(toMap(
                        ServiceDependencies::name,
                        service -> service.dependsOn().stream()
                                .map(Dependency::service)
                                .toList())));
    }

    private void noteLeft(List<String> left) {
        if (!left.isEmpty()) {
            context.console()
                    .note("Left running: " + Values.listAbbreviated(left)
                            + ". Ctrl-C spares what other services need, and dependencies that ran before.");
        }
    }

    private void showLogs() {
        LogPrinter printer = new LogPrinter(
                context,
                LogPrinter.Format.NAMED,
                false,
                project.services().stream()
                        .map(spec -> new InstanceId(
                                project.name(),
                                spec.name(),
                                Math.max(1, spec.policy().replicas())))
                        .toList());
        try {
            context.agent().stream(
                    new LogRequest.Logs(project.name(), names, new LogQuery(LogQuery.ALL, began, null, true)),
                    new StreamSink<>() {
                        @Override
                        public void accept(LogEntry entry) throws IOException {
                            printer.accept(entry);
                        }

                        @Override
                        public void caughtUp() throws IOException {
                            printer.caughtUp();
                            caughtUp.release();
                        }
                    });
        } catch (IOException | RefusedException failure) {
            context.console().warn("The logs cannot be shown: " + failure.getMessage());
        } catch (InterruptedException finished) {
            // This is how following ends.
        }
    }

    /** The round that is under way may have begun before the last line was written; the one after it has not. */
    private void awaitLastLines() throws InterruptedException {
        caughtUp.drainPermits();
        boolean _ = caughtUp.tryAcquire(2, LAST_LINES_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    }
}
