package dev.reeve.base.concurrent;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs tasks concurrently on platform threads, and rethrows their failures. */
public final class BackgroundTasks {
    public interface Step {
        void run() throws IOException, InterruptedException;
    }

    public interface Work<T> {
        T run() throws IOException, InterruptedException;
    }

    private BackgroundTasks() {}

    /** Runs one step on a new thread and one on this thread. Waits for both, and rethrows a failure of either. */
    public static void runConcurrently(Step other, Step own) throws IOException, InterruptedException {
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

    /** Waits for a future's result, and rethrows its failure unwrapped. */
    public static <T> T resultOf(Future<T> work) throws IOException, InterruptedException {
        try {
            return work.get();
        } catch (ExecutionException failed) {
            throw switch (failed.getCause()) {
                case IOException cause -> cause;
                case InterruptedException cause -> throw cause;
                case RuntimeException cause -> throw cause;
                case null, default -> throw new IllegalStateException(failed);
            };
        }
    }

    /** Runs every step in order, even after a failure, and then throws the first failure. */
    public static void runAllInOrder(List<Step> steps) throws IOException, InterruptedException {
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

    /** Runs a task for each item in parallel. On a failure or an interrupt, cancels the others and waits for them. */
    public static <T> void forEachParallel(List<T> items, int atOnce, Task<T> task)
            throws IOException, InterruptedException {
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

    /** Waits up to {@code timeout}, and returns whether the work has ended, successfully or not. */
    public static boolean awaitDone(Future<?> work, Duration timeout) throws InterruptedException {
        try {
            work.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException | ExecutionException lateOrFailed) {
            return work.isDone();
        }
    }
}
