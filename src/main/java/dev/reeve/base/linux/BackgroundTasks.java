package dev.reeve.base.linux;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Work on other platform threads. */
public final class BackgroundTasks {
    public interface Step {
        void run() throws IOException, InterruptedException;
    }

    public interface Work<T> {
        T run() throws IOException, InterruptedException;
    }

    private BackgroundTasks() {}

    /** Returns when both have ended, and throws what either threw. */
    public static void together(Step other, Step own) throws IOException, InterruptedException {
        FutureTask<Boolean> task = new FutureTask<>(() -> {
            other.run();
            return true;
        });
        Thread thread = Threads.platform("task").start(task);
        try {
            own.run();
            resultOf(task);
        } finally {
            thread.interrupt();
            thread.join();
        }
    }

    /** Throws what the work threw. */
    public static <T> T resultOf(Future<T> work) throws IOException, InterruptedException {
        try {
            return work.get();
        } catch (ExecutionException failed) {
            throw causeOf(failed);
        }
    }

    /** Returns what the work threw if that is an {@code IOException}, and throws it otherwise. */
    public static IOException causeOf(ExecutionException failed) throws InterruptedException {
        return switch (failed.getCause()) {
            case IOException cause -> cause;
            case InterruptedException cause -> throw cause;
            case RuntimeException cause -> throw cause;
            case null, default -> throw new IllegalStateException(failed);
        };
    }

    /** Runs all of them in order, even after one has failed, and then throws the first failure. */
    public static void inTurn(List<Step> steps) throws IOException, InterruptedException {
        IOException first = null;
        for (Step step : steps) {
            try {
                step.run();
            } catch (IOException failure) {
                first = first == null ? failure : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    public interface Task<T> {
        void run(T item) throws IOException, InterruptedException;
    }

    /** When one fails or the caller is interrupted, the rest are ended and waited for. */
    public static <T> void each(List<T> items, int atOnce, Task<T> task) throws IOException, InterruptedException {
        try (ExecutorService threads =
                Executors.newFixedThreadPool(atOnce, Threads.platform("task").factory())) {
            CompletionService<Boolean> results = new ExecutorCompletionService<>(threads);
            for (T item : items) {
                Future<Boolean> _ = results.submit(() -> {
                    task.run(item);
                    return true;
                });
            }
            try {
                for (int done = 0; done < items.size(); done++) {
                    resultOf(results.take());
                }
            } finally {
                threads.shutdownNow();
            }
        }
    }
}
