package dev.reeve.agent.fetch;

import dev.reeve.api.Progress;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.download.DownloadListener;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;

/** Runs work on other threads, and reports its progress on the caller's, the only one that may write to the client. */
public final class ProgressRelay {
    private static final Duration PAUSE = Duration.ofMillis(50);
    private static final int MAX_NOTES = 10_000;

    private final Progress progress;
    /** Kept in order. Only the latest byte count of each download is kept. */
    private final Map<Object, Runnable> waiting = new LinkedHashMap<>();

    public ProgressRelay(Progress progress) {
        this.progress = progress;
    }

    public DownloadListener listener(String subject) {
        return listener(subject, subject);
    }

    /** Downloads are labelled with {@code subject}, and notes with {@code noteSubject}. */
    public DownloadListener listener(String subject, String noteSubject) {
        return new DownloadListener() {
            @Override
            public void received(String file, long bytes, long total) {
                put(List.of(subject, file), () -> progress.received(subject, file, bytes, total));
            }

            @Override
            public void note(String message) {
                put(new Object(), () -> progress.note(noteSubject, message));
            }
        };
    }

    /** The work has always ended when this returns or throws. */
    public <T> T run(BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        FutureTask<T> task = new FutureTask<>(work::run);
        Thread worker = Threads.platform("fetch").start(task);
        try {
            while (!worker.join(PAUSE)) {
                flush();
            }
            flush();
            return BackgroundTasks.resultOf(task);
        } finally {
            worker.interrupt();
            worker.join();
        }
    }

    private synchronized void put(Object key, Runnable update) {
        if (waiting.size() < MAX_NOTES) {
            waiting.put(key, update);
        }
    }

    private void flush() {
        List<Runnable> updates;
        synchronized (this) {
            updates = List.copyOf(waiting.values());
            waiting.clear();
        }
        updates.forEach(Runnable::run);
    }
}
