package dev.reeve.agent;

import dev.reeve.agent.store.EventTable;
import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.logs.Feed;
import dev.reeve.logs.LogEntry;
import dev.reeve.logs.LogFolders;
import dev.reeve.logs.LogQuery;
import dev.reeve.logs.MergedLog;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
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
record Streams(Loop loop, LogFolders folders) {
    private static final Duration IDLE_FOLLOW_PAUSE = Duration.ofSeconds(1);

    void logs(String project, List<String> services, LogQuery query, Feed<LogEntry> feed)
            throws IOException, InterruptedException {
        Set<String> known = Stream.concat(instances(project).stream(), folders.instances(project).stream())
                .map(InstanceId::name)
                .collect(Collectors.toCollection(TreeSet::new));
        if (known.isEmpty()) {
            throw new RefusedException(
                    RefusedException.Kind.UNKNOWN_PROJECT, "Project " + project + " is not up, and has no logs.");
        }
        for (String service : services) {
            if (!known.contains(service)) {
                throw new RefusedException(
                        RefusedException.Kind.UNKNOWN_SERVICE,
                        "Project " + project + " has no service " + Values.quote(service) + "."
                                + Spelling.hint(service, known));
            }
        }
        anyLogs(project, services, query, feed);
    }

    /** Of whichever of them are here, or come to be. */
    void anyLogs(String project, List<String> services, LogQuery query, Feed<LogEntry> feed)
            throws IOException, InterruptedException {
        MergedLog.read(folders, () -> logSources(project, services), query, feed);
    }

    /** The logs of what is gone are shown when they are asked for by name, or the whole project is gone. */
    private Set<InstanceId> logSources(String project, List<String> services) throws IOException, InterruptedException {
        Set<InstanceId> sources = new TreeSet<>(instances(project));
        if (sources.isEmpty() || !services.isEmpty()) {
            sources.addAll(folders.instances(project));
        }
        sources.removeIf(id -> !services.isEmpty() && !services.contains(id.name()));
        return sources;
    }

    private List<InstanceId> instances(String project) throws InterruptedException {
        return loop.ask((core, _) ->
                core.supervisor().views(project).stream().map(InstanceView::id).toList());
    }

    void events(EventQuery query, Feed<Event> feed) throws IOException, InterruptedException {
        long cursor = loop.ask((core, _) -> core.events().start(query));
        while (true) {
            long after = cursor;
            Future<Boolean> nextSave = loop.ask((core, _) -> core.nextSave());
            EventTable.Page page = loop.ask((core, _) -> core.events().after(after, query));
            for (Event event : page.events()) {
                feed.accept(event);
            }
            cursor = page.upTo();
            if (!page.more()) {
                feed.caughtUp();
                if (!query.follow()) {
                    return;
                }
                awaitSave(nextSave, feed);
            }
        }
    }

    private static void awaitSave(Future<Boolean> save, Feed<Event> feed) throws IOException, InterruptedException {
        while (!save.isDone()) {
            try {
                save.get(IDLE_FOLLOW_PAUSE.toMillis(), TimeUnit.MILLISECONDS);
            } catch (TimeoutException | ExecutionException nothingNew) {
                feed.caughtUp();
            }
        }
    }
}
