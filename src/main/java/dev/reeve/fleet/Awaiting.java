package dev.reeve.fleet;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.LastLines;
import dev.reeve.api.Operation;
import dev.reeve.api.Outcome;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Scene;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.logs.LogEntry;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Party;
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
record Awaiting(Services services, Operator who, String project, Plan plan, List<InstanceView> first, Moment began) {
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(20);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(200);

    /** A node's clock stamps its logs, and may be a little behind. */
    private static final Duration CLOCK_SLACK = Duration.ofMillis(200);

    /** Call it before the scheduler acts on the change, which may fail and undo an update at once. */
    static Awaiting of(Services services, Operator who, Ledger ledger, String project, Plan plan, Moment now) {
        Set<String> concerned = plan.steps().stream().map(Plan.Step::service).collect(toSet());
        List<InstanceView> views = Scene.of(ledger, project).conductor().views();
        return new Awaiting(
                services,
                who,
                project,
                plan,
                views.stream()
                        .filter(view -> concerned.contains(view.id().name()))
                        .toList(),
                now);
    }

    Awaiting resumed() {
        return new Awaiting(
                services,
                who,
                project,
                plan,
                first.stream().map(InstanceView::withoutUpdateFailure).toList(),
                began);
    }

    Outcome outcome(boolean wait, AgentApi.Progress progress) throws IOException, InterruptedException {
        progress.planned(plan.steps());
        Operation operation = new Operation(first, began);
        Map<InstanceId, InstanceView> latest = new TreeMap<>();
        first.forEach(view -> latest.put(view.id(), view));
        while (true) {
            Future<Boolean> change = services.hub().nextChange();
            Hub.Task<Sight> look = (ledger, _) -> Sight.of(ledger, project);
            Sight sight = wait ? services.hub().read(look) : services.hub().peek(look);
            if (sight.fault().isPresent()) {
                throw new RefusedException(
                        RefusedException.Kind.UNAVAILABLE, sight.fault().get());
            }
            Map<InstanceId, InstanceView> views = new HashMap<>();
            sight.scene().conductor().views().forEach(view -> views.put(view.id(), view));
            latest.replaceAll((id, last) -> {
                InstanceView view = views.getOrDefault(id, last.gone());
                if (!view.equals(last)) {
                    operation.see(view, Hub.now());
                }
                return view;
            });
            Operation.News news = operation.takeNews(Hub.now());
            if (wait) {
                progress.update(news.changed().stream()
                        .map(view -> AgentApi.Progress.Step.of(view, news.now()))
                        .toList());
            }
            if (!wait || news.endsAt().hasCome(news.now())) {
                List<Outcome.Failure> failures = LastLines.explain(
                        wait ? news.failures() : List.of(), id -> lastLines(id, sight, operation.undoneAt(id)));
                List<InstanceView> remaining = latest.values().stream()
                        .filter(view -> view.progress() != InstanceView.Progress.GONE)
                        .toList();
                return new Outcome(
                        project,
                        failures.isEmpty(),
                        plan.steps(),
                        failures,
                        new Sights(services, who).describe(sight, remaining, wait));
            }
            Thread.sleep(SHORTEST_PAUSE);
            Hub.await(
                    change,
                    news.endsAt().orEarlier(Hub.now().plus(LONGEST_PAUSE)).since(Hub.now()));
        }
    }

    private List<String> lastLines(InstanceId id, Sight sight, Optional<Instant> until) throws InterruptedException {
        String node = sight.nodes().get(id);
        if (node == null || sight.silent().contains(node)) {
            return List.of();
        }
        LastLines lines = new LastLines(id, Fleet.instant(began).minus(CLOCK_SLACK), until);
        try {
            services.reach()
                    .call(
                            node,
                            new Ask.Logs(project, List.of(id.name()), lines.query()),
                            who,
                            Party.of(lines, LogEntry.class, AgentApi.Progress.NONE),
                            Boolean.class);
            return lines.shown(services.hub()
                    .peek((ledger, _) -> services.vault()
                            .redaction(
                                    ledger,
                                    Stream.concat(plan.goals().stream(), sight.scene().goals().stream())
                                            .flatMap(Goal::specs))));
        } catch (IOException | RefusedException failure) {
            LastLines none = new LastLines(id, Instant.EPOCH, until);
            none.unreadable(String.valueOf(failure.getMessage()));
            return none.shown(text -> text);
        }
    }
}
