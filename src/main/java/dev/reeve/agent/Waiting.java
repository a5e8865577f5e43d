package dev.reeve.agent;

import dev.reeve.api.AgentApi;
import dev.reeve.api.LastLines;
import dev.reeve.api.Operation;
import dev.reeve.api.Outcome;
import dev.reeve.api.ServiceStatus;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.Wait;
import dev.reeve.linux.Errno;
import dev.reeve.logs.MergedLog;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Sees a change through on the caller's thread: tells of its progress, and sums up how it went. */
final class Waiting {
    private static final Duration PROGRESS_PAUSE = Duration.ofMillis(100);

    private final Loop loop;
    private final Parts parts;
    private final Instant began;
    private final SortedMap<InstanceId, InstanceView> latest = new TreeMap<>();

    /** Log lines from before {@code began} are not the change's. */
    Waiting(Parts parts, Instant began) {
        this.parts = parts;
        this.loop = parts.loop();
        this.began = began;
    }

    Outcome outcome(String project, Plan plan, Operation operation, boolean wait, AgentApi.Progress progress)
            throws InterruptedException {
        List<Wait.Failure> failures = await(operation, wait, plan.steps(), progress);
        List<Outcome.Failure> explained =
                LastLines.explain(failures, id -> lastLines(id, plan, operation.undoneAt(id)));
        List<InstanceView> views = latest.values().stream()
                .filter(view -> view.progress() != InstanceView.Progress.GONE)
                .toList();
        List<ServiceStatus> services =
                loop.ask((core, _) -> Statuses.of(core, views)).measure(parts);
        return new Outcome(project, failures.isEmpty(), plan.steps(), explained, services);
    }

    /** The caller unfollows the operation. */
    List<Wait.Failure> await(Operation operation, boolean wait, List<Plan.Step> steps, AgentApi.Progress progress)
            throws InterruptedException {
        progress.planned(steps);
        while (true) {
            Operation.News news = loop.ask((_, now) -> operation.takeNews(now));
            news.changed().forEach(view -> latest.put(view.id(), view));
            if (!wait) {
                return List.of();
            }
            progress.update(news.changed().stream()
                    .map(view -> AgentApi.Progress.Step.of(view, news.now()))
                    .toList());
            if (news.endsAt().hasCome(news.now())) {
                return news.failures();
            }
            operation.sleep(
                    news.endsAt().orEarlier(news.now().plus(PROGRESS_PAUSE)).since(news.now()));
        }
    }

    private List<String> lastLines(InstanceId id, Plan plan, Optional<Instant> until) throws InterruptedException {
        LastLines lines = new LastLines(id, began, until);
        try {
            MergedLog.read(parts.logs(), () -> List.of(id), lines.query(), lines);
        } catch (IOException failure) {
            lines.unreadable(Errno.explain(failure));
        }
        List<ServiceSpec> specs = loop.ask(
                (core, _) -> Stream.concat(plan.goals().stream(), core.supervisor().goals(id.project()).stream())
                        .filter(goal -> goal.id().equals(id.service()))
                        .flatMap(Goal::specs)
                        .toList());
        return lines.shown(new Redactor(loop, specs)::apply);
    }
}
