package dev.reeve.agent;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.LogExcerpt;
import dev.reeve.api.PendingChange;
import dev.reeve.api.ServiceStatus;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.ConvergenceWait;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.host.logs.MergedLog;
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
final class ChangeWaiter {
    private static final Duration PROGRESS_PAUSE = Duration.ofMillis(100);

    private final EventLoop loop;
    private final Parts parts;
    private final Instant began;
    private final SortedMap<InstanceId, InstanceView> latest = new TreeMap<>();

    /** Log lines from before {@code began} are not the change's. */
    ChangeWaiter(Parts parts, Instant began) {
        this.parts = parts;
        this.loop = parts.loop();
        this.began = began;
    }

    ChangeResult outcome(String project, Plan plan, PendingChange operation, boolean wait, AgentApi.Progress progress)
            throws InterruptedException {
        List<ConvergenceWait.Failure> failures = await(operation, wait, plan.steps(), progress);
        List<ChangeResult.Failure> explained =
                LogExcerpt.explain(failures, id -> lastLines(id, plan, operation.undoneAt(id)));
        List<InstanceView> views = latest.values().stream()
                .filter(view -> view.progress() != InstanceView.Progress.GONE)
                .toList();
        List<ServiceStatus> services =
                loop.ask((core, _) -> StatusSnapshot.of(core, views)).measure(parts);
        return new ChangeResult(project, failures.isEmpty(), plan.steps(), explained, services);
    }

    /** The caller unfollows the operation. */
    List<ConvergenceWait.Failure> await(
            PendingChange operation, boolean wait, List<Plan.Step> steps, AgentApi.Progress progress)
            throws InterruptedException {
        progress.planned(steps);
        while (true) {
            PendingChange.News news = loop.ask((_, now) -> operation.takeNews(now));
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
        LogExcerpt lines = new LogExcerpt(id, began, until);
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
        return lines.shown(new SpecRedactor(loop, specs)::apply);
    }
}
