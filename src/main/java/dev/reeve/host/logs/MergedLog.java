package dev.reeve.host.logs;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;

/** Several instances' logs as one, by time. Its only buffer is the files: a slow reader falls behind in them. */
public final class MergedLog implements Closeable {
    private static final Duration SURVEY_PAUSE = Duration.ofMillis(500);

    /** Shared among the instances, so that a large project's logs do not fill the agent's heap. */
    private static final int BUFFER_BYTES = 4 << 20;

    private static final int MIN_WINDOW_BYTES = 512;

    /** The instances to read. A follower asks again now and then, and so takes in new ones. */
    public interface Sources {
        Collection<InstanceId> get() throws IOException, InterruptedException;
    }

    private record Head(LogEntry entry, FilteredLog selection) {}

    private final LogDirectories directories;
    private final StreamSink<LogEntry> sink;
    private final Map<InstanceId, FilteredLog> selections = new HashMap<>();
    private final Set<InstanceId> unwatched = new HashSet<>();

    private MergedLog(LogDirectories directories, StreamSink<LogEntry> sink) {
        this.directories = directories;
        this.sink = sink;
    }

    /** When following, returns only by throwing. */
    public static void read(LogDirectories directories, Sources sources, LogQuery query, StreamSink<LogEntry> sink)
            throws IOException, InterruptedException {
        Instant began = Instant.now();
        try (MergedLog log = new MergedLog(directories, sink)) {
            log.open(sources.get(), query);
            log.drain(log.selections.keySet());
            if (query.follow()) {
                log.follow(sources, new LogQuery(LogQuery.ALL, began, query.level(), true));
            }
        }
    }

    private void open(Collection<InstanceId> sources, LogQuery asked) throws IOException {
        int windowBytes =
                Math.clamp(BUFFER_BYTES / (sources.size() + 1), MIN_WINDOW_BYTES, LogSegment.MAX_WINDOW_BYTES);
        for (InstanceId source : sources) {
            if (!selections.containsKey(source)) {
                selections.put(source, FilteredLog.open(source, directories.of(source), asked, windowBytes));
            }
        }
    }

    private void follow(Sources sources, LogQuery forNewcomers) throws IOException, InterruptedException {
        Set<InstanceId> lively = new HashSet<>(selections.keySet());
        long surveyAt = 0;
        try (DirectoryWatch watch = new DirectoryWatch()) {
            while (true) {
                Set<InstanceId> changed =
                        watch.awaitChanges(Duration.ofMillis(Math.max(0, surveyAt - CurrentProcess.monotonicMillis())));
                if (CurrentProcess.monotonicMillis() >= surveyAt) {
                    surveyAt = CurrentProcess.monotonicMillis() + SURVEY_PAUSE.toMillis();
                    open(sources.get(), forNewcomers);
                    survey(watch, lively, changed);
                    lively.clear();
                }
                changed.addAll(unwatched);
                for (InstanceId source : changed) {
                    if (selection(source).reader().catchUp()) {
                        lively.add(source);
                    }
                }
                drain(changed);
            }
        }
    }

    /** Notes the directories that are not watched, and lets out the unfinished lines of those that have gone quiet. */
    private void survey(DirectoryWatch watch, Set<InstanceId> lively, Set<InstanceId> changed) {
        unwatched.clear();
        for (InstanceId source : selections.keySet()) {
            boolean quiet = !lively.contains(source) && !changed.contains(source);
            if (quiet && selection(source).reader().release()) {
                changed.add(source);
            }
            if (!watch.watch(source, directories.of(source))) {
                unwatched.add(source);
            }
        }
    }

    private void drain(Collection<InstanceId> sources) throws IOException {
        Queue<Head> heads = new PriorityQueue<>(
                Comparator.<Head, Instant>comparing(head -> head.entry().time())
                        .thenComparing(head -> head.entry().source()));
        for (InstanceId source : sources) {
            offer(heads, selection(source));
        }
        for (Head head = heads.poll(); head != null; head = heads.poll()) {
            sink.accept(head.entry());
            offer(heads, head.selection());
        }
        sink.caughtUp();
    }

    private static void offer(Queue<Head> heads, FilteredLog selection) throws IOException {
        LogEntry entry = selection.next();
        if (entry != null) {
            heads.add(new Head(entry, selection));
        }
    }

    private FilteredLog selection(InstanceId source) {
        return requireNonNull(selections.get(source));
    }

    @Override
    public void close() throws IOException {
        for (FilteredLog selection : selections.values()) {
            selection.close();
        }
    }
}
