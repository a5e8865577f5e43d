package dev.reeve.server.fleet;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.LogExcerpt;
import dev.reeve.api.PendingChange;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** Sees a change through on the caller's thread, by looking at its project whenever the ledger has changed. */
record FleetChangeWaiter(
        FleetContext services,
        FleetUser who,
        String project,
        Plan plan,
        List<InstanceView> first,
        MonotonicTime began) {
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(20);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(200);

    /** A node's clock stamps its logs, and may be a little behind. */
    private static final Duration CLOCK_SLACK = Duration.ofMillis(200);

    /** Call it before the scheduler acts on the change, which may fail and undo an update at once. */
    static FleetChangeWaiter of(
            FleetContext services, FleetUser who, Ledger ledger, String project, Plan plan, MonotonicTime now) {
        Set<String> concerned = plan.steps().stream().map(Plan.Step::service).collect(toSet());
        List<InstanceView> views =
                ProjectSnapshot.of(ledger, project).reconciler().views();
        return new FleetChangeWaiter(
                services,
                who,
                project,
                plan,
                views.stream()
                        .filter(view -> concerned.contains(view.id().name()))
                        .toList(),
                now);
    }

    FleetChangeWaiter resumed() {
        return new FleetChangeWaiter(
                services,
                who,
                project,
                plan,
                first.stream().map(InstanceView::withoutUpdateFailure).toList(),
                began);
    }

    ChangeResult outcome(boolean wait, AgentApi.Progress progress) throws IOException, InterruptedException {
        progress.planned(plan.steps());
        PendingChange operation = new PendingChange(first, began);
        Map<InstanceId, InstanceView> latest = new TreeMap<>();
        first.forEach(view -> latest.put(view.id(), view));
        while (true) {
            Future<Boolean> change = services.loop().nextChange();
            LedgerLoop.Task<ProjectView> look = (ledger, _) -> ProjectView.of(ledger, project);
            ProjectView sight =
                    wait ? services.loop().read(look) : services.loop().peek(look);
            if (sight.fault().isPresent()) {
                throw new RefusedException(ErrorCode.UNAVAILABLE, sight.fault().get());
            }
            Map<InstanceId, InstanceView> views = new HashMap<>();
            sight.snapshot().reconciler().views().forEach(view -> views.put(view.id(), view));
            latest.replaceAll((id, last) -> {
                InstanceView view = views.getOrDefault(id, last.gone());
                if (!view.equals(last)) {
                    operation.see(view, LedgerLoop.now());
                }
                return view;
            });
            PendingChange.News news = operation.takeNews(LedgerLoop.now());
            if (wait) {
                progress.update(news.changed().stream()
                        .map(view -> AgentApi.Progress.Step.of(view, news.now()))
                        .toList());
            }
            if (!wait || news.endsAt().hasCome(news.now())) {
                List<ChangeResult.Failure> failures = LogExcerpt.explain(
                        wait ? news.failures() : List.of(), id -> lastLines(id, sight, operation.undoneAt(id)));
                List<InstanceView> remaining = latest.values().stream()
                        .filter(view -> view.progress() != InstanceView.Progress.GONE)
                        .toList();
                return new ChangeResult(
                        project,
                        failures.isEmpty(),
                        plan.steps(),
                        failures,
                        new ProjectQueries(services, who).describe(sight, remaining, wait));
            }
            Thread.sleep(SHORTEST_PAUSE);
            BackgroundTasks.awaitDone(
                    change,
                    news.endsAt()
                            .orEarlier(LedgerLoop.now().plus(LONGEST_PAUSE))
                            .since(LedgerLoop.now()));
        }
    }

    private List<String> lastLines(InstanceId id, ProjectView view, Optional<Instant> until)
            throws InterruptedException {
        String node = view.nodes().get(id);
        if (node == null || view.silent().contains(node)) {
            return List.of();
        }
        LogExcerpt lines = new LogExcerpt(id, Fleet.instant(began).minus(CLOCK_SLACK), until);
        try {
            services.nodeCaller()
                    .call(
                            node,
                            new Request.Logs(project, List.of(id.name()), lines.query()),
                            who,
                            CallPeer.of(lines, LogEntry.class, AgentApi.Progress.NONE),
                            Boolean.class);
            return lines.shown(services.loop()
                    .peek((ledger, _) -> services.vault()
                            .redaction(
                                    ledger,
                                    Stream.concat(plan.goals().stream(), view.snapshot().goals().stream())
                                            .flatMap(Goal::specs))));
        } catch (IOException | RefusedException failure) {
            LogExcerpt none = new LogExcerpt(id, Instant.EPOCH, until);
            none.unreadable(String.valueOf(failure.getMessage()));
            return none.shown(text -> text);
        }
    }
}
