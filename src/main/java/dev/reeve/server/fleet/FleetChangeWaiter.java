package dev.reeve.server.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ServiceStatus;
import dev.reeve.api.change.ChangeWaiter;
import dev.reeve.api.change.LogExcerpt;
import dev.reeve.api.change.PendingChange;
import dev.reeve.api.change.PlannedChange;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.LogRequest;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Waits for a change by reading its project whenever the ledger has changed. */
final class FleetChangeWaiter extends ChangeWaiter {
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(20);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(200);

    /** Logs carry the time of the node's clock, which may be a little behind. */
    private static final Duration CLOCK_SLACK = Duration.ofMillis(200);

    private final LedgerLoop loop;
    private final FleetVault vault;
    private final NodeCaller nodes;
    private final ProjectQueries queries;
    private final Map<InstanceId, InstanceView> seen = new TreeMap<>();
    private Future<Boolean> nextChange;
    private @Nullable ProjectView project;

    FleetChangeWaiter(
            LedgerLoop loop,
            FleetVault vault,
            NodeCaller nodes,
            ProjectQueries queries,
            PlannedChange change,
            List<InstanceView> first,
            MonotonicTime began) {
        super(change, new PendingChange(first, began), Fleet.instant(began).minus(CLOCK_SLACK));
        this.loop = loop;
        this.vault = vault;
        this.nodes = nodes;
        this.queries = queries;
        nextChange = loop.nextChange();
        first.forEach(view -> seen.put(view.id(), view));
    }

    @Override
    protected PendingChange.Update poll(boolean waiting) throws IOException, InterruptedException {
        nextChange = loop.nextChange();
        LedgerLoop.Task<ProjectView> read = (ledger, _) -> ProjectView.of(ledger, change.project());
        ProjectView current = waiting ? loop.read(read) : loop.peek(read);
        if (current.fault().isPresent()) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, current.fault().get());
        }
        project = current;
        Map<InstanceId, InstanceView> views = new HashMap<>();
        current.snapshot().reconciler().views().forEach(view -> views.put(view.id(), view));
        seen.replaceAll((id, last) -> {
            InstanceView view = views.getOrDefault(id, last.gone());
            if (!view.equals(last)) {
                pending.observe(view, LedgerLoop.now());
            }
            return view;
        });
        return pending.takeUpdate(LedgerLoop.now());
    }

    @Override
    protected void pause(Duration limit) throws InterruptedException {
        Thread.sleep(SHORTEST_PAUSE);
        BackgroundTasks.awaitDone(nextChange, Collections.min(List.of(limit.minus(SHORTEST_PAUSE), LONGEST_PAUSE)));
    }

    @Override
    protected void readLog(InstanceId id, LogExcerpt excerpt) throws IOException, InterruptedException {
        String node = project().nodes().get(id);
        if (node != null && !project().silent().contains(node)) {
            LogRequest.Logs logs = new LogRequest.Logs(change.project(), List.of(id.name()), excerpt.query());
            nodes.call(node, logs, queries.caller(), CallContext.silent().with(logs, excerpt));
        }
    }

    @Override
    protected UnaryOperator<String> redaction(Stream<ServiceSpec> planned) throws InterruptedException {
        Stream<ServiceSpec> specs =
                Stream.concat(planned, project().snapshot().goals().stream().flatMap(Goal::specs));
        try {
            return loop.peek((ledger, _) -> vault.redaction(ledger, specs));
        } catch (IOException | RefusedException unreadable) {
            return _ -> LogExcerpt.WITHHELD;
        }
    }

    @Override
    protected List<ServiceStatus> describe(List<InstanceView> views, boolean waited) throws InterruptedException {
        return queries.describe(project(), views, waited);
    }

    private ProjectView project() {
        return requireNonNull(project);
    }
}
