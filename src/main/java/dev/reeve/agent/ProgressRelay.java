package dev.reeve.agent;

import dev.reeve.api.Progress;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;

/**
 * Runs work on other threads, and reports its progress on the caller's thread, the only one that may write to the
 * caller.
 */
final class ProgressRelay {
    private static final Duration PAUSE = Duration.ofMillis(50);
    private static final int MAX_NOTES = 10_000;

    private final Progress progress;
    /** Kept in order. Only the latest byte count of each download is kept. */
    private final Map<Object, Runnable> waiting = new LinkedHashMap<>();

    ProgressRelay(Progress progress) {
        this.progress = progress;
    }

    DownloadListener watcher(String subject) {
        return watcher(subject, subject);
    }

    /** Downloads are labelled with {@code subject}, and notes with {@code noteSubject}. */
    DownloadListener watcher(String subject, String noteSubject) {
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
    <T> T run(BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        FutureTask<T> task = new FutureTask<>(work::run);
        Thread worker = Threads.platform("fetch").start(task);
        try {
            while (!worker.join(PAUSE)) {
                tell();
            }
            tell();
            return BackgroundTasks.resultOf(task);
        } finally {
            worker.interrupt();
            worker.join();
        }
    }

    private synchronized void put(Object key, Runnable news) {
        if (waiting.size() < MAX_NOTES) {
            waiting.put(key, news);
        }
    }

    private void tell() {
        List<Runnable> news;
        synchronized (this) {
            news = List.copyOf(waiting.values());
            waiting.clear();
        }
        news.forEach(Runnable::run);
    }
}
