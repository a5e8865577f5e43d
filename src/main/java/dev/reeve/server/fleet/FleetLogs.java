package dev.reeve.server.fleet;

import dev.reeve.api.ProjectInfo;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.LogRequest;
import dev.reeve.api.wire.LogResumption;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.server.fleet.ledger.Allocation;
import dev.reeve.server.fleet.ledger.Ledger;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Merges a project's logs from its nodes by time. A slow reader slows each node's stream, so nothing accumulates here.
 */
final class FleetLogs {
    private static final int MAX_WAITING = 256;
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private final LedgerLoop loop;
    private final NodeCaller nodeCaller;
    private final LogRequest.Logs request;
    private final LogQuery query;
    private final CallContext call;
    private final Instant began = Instant.now();
    private final Map<String, Source> sources = new TreeMap<>();
    private final Queue<String> notes = new ConcurrentLinkedQueue<>();

    FleetLogs(LedgerLoop loop, NodeCaller nodeCaller, LogRequest.Logs request, CallContext call) {
        this.loop = loop;
        this.nodeCaller = nodeCaller;
        this.request = request;
        this.query = request.query();
        this.call = call;
    }

    boolean run() throws IOException, InterruptedException {
        StreamSink<LogEntry> sink = call.itemsOf(request);
        try {
            addSources(loop.read((ledger, _) -> firstNodes(ledger)), query);
            for (MonotonicTime refreshAt = LedgerLoop.now().plus(PAUSE); ; ) {
                boolean finished = !query.follow() && allHaveEnded();
                LogEntry next = next(false);
                if (next == null) {
                    for (String note = notes.poll(); note != null; note = notes.poll()) {
                        call.progress().note("", note);
                    }
                    sink.caughtUp();
                    if (finished) {
                        return true;
                    }
                    next = next(true);
                }
                if (next != null) {
                    sink.accept(next);
                }
                if (query.follow() && refreshAt.hasCome(LedgerLoop.now())) {
                    refreshAt = LedgerLoop.now().plus(PAUSE);
                    Instant since = Collections.max(List.of(began, query.since()));
                    LogQuery later = new LogQuery(LogQuery.ALL, since, query.level(), true);
                    addSources(loop.peek((ledger, _) -> nodes(ledger)), later);
                }
            }
        } finally {
            sources.values().forEach(source -> source.thread.interrupt());
        }
    }

    /**
     * As on one machine, the logs of removed instances are included if their service is named, or if the whole project
     * is down.
     */
    private Set<String> firstNodes(Ledger ledger) {
        String project = request.project();
        boolean isUp = !ledger.goals.keys(project + "/").isEmpty();
        if (isUp) {
            Set<String> _ = LedgerTransaction.planner(ledger, project).chosen(request.services());
        } else if (ledger.dataLocations.keys(project + "/").isEmpty()) {
            throw ProjectInfo.notUp(project, ledger.projects());
        }
        Set<String> nodes = nodes(ledger);
        if (!isUp || !request.services().isEmpty()) {
            ledger.dataLocations.under(project + "/").stream()
                    .filter(node -> isUp ? ledger.isConnected(node) : !ledger.isRevoked(node))
                    .forEach(nodes::add);
        }
        return nodes;
    }

    private Set<String> nodes(Ledger ledger) {
        return ledger.allocations.under(request.project() + "/").stream()
                .filter(allocation -> !ledger.isRevoked(allocation.node())
                        && (request.services().isEmpty()
                                || request.services().contains(allocation.id().name())))
                .map(Allocation::node)
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private synchronized void addSources(Set<String> nodes, LogQuery lines) {
        nodes.forEach(node -> sources.computeIfAbsent(node, _ -> new Source(node, lines)));
    }

    private synchronized boolean allHaveEnded() {
        return sources.values().stream().allMatch(source -> source.ended);
    }

    /**
     * Returns the earliest entry, once no node can still send an earlier one. Null if there is none, after a wait if
     * {@code block}.
     */
    private synchronized @Nullable LogEntry next(boolean block) throws InterruptedException {
        boolean mayWait = block && (query.follow() || !allHaveEnded());
        while (true) {
            Optional<Source> earliest = sources.values().stream()
                    .filter(source -> !source.waiting.isEmpty())
                    .min(Comparator.comparing(source -> source.waiting.element().time()));
            boolean complete = sources.values().stream().allMatch(source -> source.idle || !source.waiting.isEmpty());
            if (complete && earliest.isPresent()) {
                if (earliest.get().waiting.size() == MAX_WAITING) {
                    notifyAll();
                }
                return earliest.get().waiting.remove();
            }
            if (complete && !mayWait) {
                return null;
            }
            mayWait = false;
            wait(PAUSE.toMillis());
        }
    }

    private final class Source implements StreamSink<LogEntry> {
        private final Queue<LogEntry> waiting = new ArrayDeque<>();
        private final Thread thread;
        private boolean idle;
        private boolean ended;

        Source(String node, LogQuery lines) {
            thread = Thread.startVirtualThread(() -> read(node, new LogResumption(lines, this)));
        }

        private void read(String node, LogResumption resumption) {
            try {
                for (boolean reported = false; ; Thread.sleep(PAUSE)) {
                    try {
                        LogRequest.Logs logs =
                                new LogRequest.Logs(request.project(), request.services(), resumption.nextQuery());
                        nodeCaller.call(
                                node, logs, call.caller(), CallContext.silent().with(logs, resumption));
                    } catch (IOException | RefusedException | InvalidValueException | ConnectionLostException failure) {
                        if (!reported) {
                            notes.add("the logs of " + node + " are missing: " + failure.getMessage());
                        }
                        reported = true;
                    }
                    markIdle(!query.follow());
                    if (!query.follow()) {
                        return;
                    }
                }
            } catch (InterruptedException over) {
                markIdle(true);
            }
        }

        @Override
        public void accept(LogEntry entry) throws IOException {
            synchronized (FleetLogs.this) {
                try {
                    while (waiting.size() >= MAX_WAITING) {
                        FleetLogs.this.wait();
                    }
                } catch (InterruptedException over) {
                    Thread.currentThread().interrupt();
                    throw new InterruptedIOException();
                }
                idle = false;
                waiting.add(entry);
                if (waiting.size() == 1) {
                    FleetLogs.this.notifyAll();
                }
            }
        }

        @Override
        public void caughtUp() {
            markIdle(false);
        }

        private void markIdle(boolean finished) {
            synchronized (FleetLogs.this) {
                idle = true;
                ended |= finished;
                FleetLogs.this.notifyAll();
            }
        }
    }
}
