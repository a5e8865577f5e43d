package dev.reeve.server.fleet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.wire.CallPeer;
import dev.reeve.api.wire.LogResumption;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.ProjectName;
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

/** Merges one project's logs from its nodes by time. A reader that is slow holds each node back, and nothing piles up here. */
final class FleetLogs {
    private static final int MAX_WAITING = 256;
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private final FleetContext services;
    private final FleetUser who;
    private final Request.Logs ask;
    private final CallPeer caller;
    private final Instant began = Instant.now();
    private final Map<String, Source> sources = new TreeMap<>();
    private final Queue<String> notes = new ConcurrentLinkedQueue<>();

    FleetLogs(FleetContext services, FleetUser who, Request.Logs ask, CallPeer caller) {
        this.services = services;
        this.who = who;
        this.ask = ask;
        this.caller = caller;
    }

    boolean run() throws IOException, InterruptedException {
        StreamSink<LogEntry> sink = caller.sink();
        try {
            addSources(services.loop().read((ledger, _) -> firstNodes(ledger)), ask.query());
            for (MonotonicTime lookAt = LedgerLoop.now().plus(PAUSE); ; ) {
                boolean over = !ask.query().follow() && allHaveEnded();
                LogEntry next = next(false);
                if (next == null) {
                    for (String note = notes.poll(); note != null; note = notes.poll()) {
                        caller.progress().note("", note);
                    }
                    sink.caughtUp();
                    if (over) {
                        return true;
                    }
                    next = next(true);
                }
                if (next != null) {
                    sink.accept(next);
                }
                if (ask.query().follow() && lookAt.hasCome(LedgerLoop.now())) {
                    lookAt = LedgerLoop.now().plus(PAUSE);
                    Instant since = Collections.max(List.of(began, ask.query().since()));
                    addSources(
                            services.loop().peek((ledger, _) -> nodes(ledger)),
                            new LogQuery(LogQuery.ALL, since, ask.query().level(), true));
                }
            }
        } finally {
            sources.values().forEach(source -> source.thread.interrupt());
        }
    }

    /** As on one machine, the logs of what is gone are shown when they are asked for by name, or the whole project is. */
    private Set<String> firstNodes(Ledger ledger) {
        String project = ProjectName.check(ask.project());
        boolean isUp = !ledger.goals.keys(project + "/").isEmpty();
        if (isUp) {
            Set<String> _ = ProjectChanges.planner(ledger, project).chosen(ask.services());
        } else if (ledger.traces.keys(project + "/").isEmpty()) {
            throw ProjectInfo.notUp(project, ledger.projects());
        }
        Set<String> nodes = nodes(ledger);
        if (!isUp || !ask.services().isEmpty()) {
            ledger.traces.under(project + "/").stream()
                    .filter(node -> isUp ? ledger.isHeard(node) : !ledger.isRevoked(node))
                    .forEach(nodes::add);
        }
        return nodes;
    }

    private Set<String> nodes(Ledger ledger) {
        return ledger.allocations.under(ask.project() + "/").stream()
                .filter(allocation -> !ledger.isRevoked(allocation.node())
                        && (ask.services().isEmpty()
                                || ask.services().contains(allocation.id().name())))
                .map(Allocation::node)
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private synchronized void addSources(Set<String> nodes, LogQuery query) {
        nodes.forEach(node -> sources.computeIfAbsent(node, _ -> new Source(node, query)));
    }

    private synchronized boolean allHaveEnded() {
        return sources.values().stream().allMatch(source -> source.ended);
    }

    /** The earliest entry, once no node could still bring an earlier one. Null if there is none, after a wait if {@code patient}. */
    private synchronized @Nullable LogEntry next(boolean patient) throws InterruptedException {
        boolean mayWait = patient && (ask.query().follow() || !allHaveEnded());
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

        Source(String node, LogQuery query) {
            thread = Thread.startVirtualThread(() -> read(node, new LogResumption(query, this)));
        }

        private void read(String node, LogResumption resumption) {
            try {
                for (boolean told = false; ; Thread.sleep(PAUSE)) {
                    try {
                        services.nodeCaller()
                                .call(
                                        node,
                                        new Request.Logs(ask.project(), ask.services(), resumption.rest()),
                                        who,
                                        CallPeer.of(resumption, LogEntry.class, AgentApi.Progress.NONE),
                                        Boolean.class);
                    } catch (IOException | RefusedException | InvalidValueException | ConnectionLostException failure) {
                        if (!told) {
                            notes.add("the logs of " + node + " are missing: " + failure.getMessage());
                        }
                        told = true;
                    }
                    rest(!ask.query().follow());
                    if (!ask.query().follow()) {
                        return;
                    }
                }
            } catch (InterruptedException over) {
                rest(true);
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
            rest(false);
        }

        private void rest(boolean forGood) {
            synchronized (FleetLogs.this) {
                idle = true;
                ended |= forGood;
                FleetLogs.this.notifyAll();
            }
        }
    }
}
