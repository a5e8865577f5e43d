package dev.reeve.agent;

import dev.reeve.agent.store.EventTable;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.host.logs.LogDirectories;
import dev.reeve.host.logs.MergedLog;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Feeds logs and events to a reader, on the reader's own thread. */
record StreamOperations(EventLoop loop, LogDirectories directories) {
    private static final Duration IDLE_FOLLOW_PAUSE = Duration.ofSeconds(1);

    void logs(String project, List<String> services, LogQuery query, StreamSink<LogEntry> sink)
            throws IOException, InterruptedException {
        Set<String> known = Stream.concat(instances(project).stream(), directories.instances(project).stream())
                .map(InstanceId::name)
                .collect(Collectors.toCollection(TreeSet::new));
        if (known.isEmpty()) {
            throw ProjectInfo.notUp(
                    project, loop.ask((core, _) -> List.copyOf(core.supervisor().projects())));
        }
        for (String service : services) {
            if (!known.contains(service)) {
                throw new RefusedException(
                        ErrorCode.UNKNOWN_SERVICE,
                        "Project " + project + " has no service " + Values.quote(service) + "."
                                + Spelling.hint(service, known));
            }
        }
        anyLogs(project, services, query, sink);
    }

    /** Of whichever of them are here, or come to be. */
    void anyLogs(String project, List<String> services, LogQuery query, StreamSink<LogEntry> sink)
            throws IOException, InterruptedException {
        MergedLog.read(directories, () -> logSources(project, services), query, sink);
    }

    /** The logs of what is gone are shown when they are asked for by name, or the whole project is gone. */
    private Set<InstanceId> logSources(String project, List<String> services) throws IOException, InterruptedException {
        Set<InstanceId> sources = new TreeSet<>(instances(project));
        if (sources.isEmpty() || !services.isEmpty()) {
            sources.addAll(directories.instances(project));
        }
        sources.removeIf(id -> !services.isEmpty() && !services.contains(id.name()));
        return sources;
    }

    private List<InstanceId> instances(String project) throws InterruptedException {
        return loop.ask((core, _) ->
                core.supervisor().views(project).stream().map(InstanceView::id).toList());
    }

    void events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException {
        long cursor = loop.ask((core, _) -> core.events().start(query));
        while (true) {
            long after = cursor;
            Future<Boolean> nextSave = loop.ask((core, _) -> core.nextSave());
            EventTable.Page page = loop.ask((core, _) -> core.events().after(after, query));
            for (Event event : page.events()) {
                sink.accept(event);
            }
            cursor = page.upTo();
            if (!page.more()) {
                sink.caughtUp();
                if (!query.follow()) {
                    return;
                }
                awaitSave(nextSave, sink);
            }
        }
    }

    private static void awaitSave(Future<Boolean> save, StreamSink<Event> sink)
            throws IOException, InterruptedException {
        while (!save.isDone()) {
            try {
                save.get(IDLE_FOLLOW_PAUSE.toMillis(), TimeUnit.MILLISECONDS);
            } catch (TimeoutException | ExecutionException nothingNew) {
                sink.caughtUp();
            }
        }
    }
}
