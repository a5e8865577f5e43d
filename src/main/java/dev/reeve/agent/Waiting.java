package dev.reeve.agent;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Outcome;
import dev.reeve.api.ServiceStatus;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.Wait;
import dev.reeve.linux.Errno;
import dev.reeve.logs.LogEntry;
import dev.reeve.logs.LogFolders;
import dev.reeve.logs.LogQuery;
import dev.reeve.logs.MergedLog;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** Sees a change through on the caller's thread: tells of its progress, and sums up how it went. */
final class Waiting {
    private static final Duration PROGRESS_PAUSE = Duration.ofMillis(100);
    private static final int LAST_LINES = 10;
    private static final int MAX_FAILURES_WITH_LOGS = 20;
    private static final int MAX_LINE_LENGTH = 500;

    private final Loop loop;
    private final LogFolders logs;
    private final Statuses statuses;
    private final Instant began = Instant.now();
    private final SortedMap<InstanceId, InstanceView> latest = new TreeMap<>();

    /** Make it before the change, so that it knows which log lines are new. */
    Waiting(Loop loop, LogFolders logs, Statuses statuses) {
        this.statuses = statuses;
        this.loop = loop;
        this.logs = logs;
    }

    Outcome outcome(String project, Plan plan, Operation operation, boolean wait, AgentApi.Progress progress)
            throws InterruptedException {
        List<Wait.Failure> failures = await(operation, wait, plan.steps(), progress);
        List<Outcome.Failure> explained = new ArrayList<>();
        for (Wait.Failure failure : failures) {
            boolean withLogs = !failure.overtaken() && explained.size() < MAX_FAILURES_WITH_LOGS;
            explained.add(new Outcome.Failure(
                    failure.id().name(),
                    failure.id().replica(),
                    failure.reason(),
                    withLogs ? lastLines(failure.id()) : List.of()));
        }
        List<ServiceStatus> services = statuses.of(latest.values().stream()
                .filter(view -> view.progress() != InstanceView.Progress.GONE)
                .toList());
        return new Outcome(project, failures.isEmpty(), plan.steps(), explained, services);
    }

    List<Wait.Failure> await(Operation operation, boolean wait, List<Plan.Step> steps, AgentApi.Progress progress)
            throws InterruptedException {
        try {
            progress.planned(steps);
            while (true) {
                Operation.News news = loop.ask((_, now) -> operation.takeNews(now));
                news.changed().forEach(view -> latest.put(view.id(), view));
                if (!wait) {
                    return List.of();
                }
                progress.update(news.changed().stream()
                        .map(view -> step(view, news.now()))
                        .toList());
                if (news.endsAt().hasCome(news.now())) {
                    return news.failures();
                }
                operation.sleep(
                        news.endsAt().orEarlier(news.now().plus(PROGRESS_PAUSE)).since(news.now()));
            }
        } finally {
            loop.tell((core, _) -> core.unfollow(operation));
        }
    }

    private static AgentApi.Progress.Step step(InstanceView view, Moment now) {
        boolean gone = view.progress() == InstanceView.Progress.GONE;
        return new AgentApi.Progress.Step(
                ServiceStatus.of(view, now), gone || view.progress() == InstanceView.Progress.ARRIVED, gone);
    }

    private List<String> lastLines(InstanceId id) throws InterruptedException {
        Deque<String> lines = new ArrayDeque<>();
        try {
            MergedLog.read(logs, () -> List.of(id), new LogQuery(LAST_LINES, began, null, false), entry -> {
                if (entry instanceof LogEntry.Line line && !line.continued()) {
                    String text = line.text();
                    lines.add(text.length() > MAX_LINE_LENGTH ? text.substring(0, MAX_LINE_LENGTH) + "…" : text);
                }
            });
        } catch (IOException failure) {
            lines.add("(its log cannot be read: " + Errno.explain(failure) + ")");
        }
        return List.copyOf(lines);
    }
}
