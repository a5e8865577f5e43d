package dev.reeve.image;

import dev.reeve.realm.Tasks;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Does a few things at once. When one fails or the caller is interrupted, the rest are ended and waited for. */
public final class Parallel {
    public interface Task<T> {
        void run(T item) throws IOException, InterruptedException;
    }

    private Parallel() {}

    public static <T> void each(List<T> items, int atOnce, Task<T> task) throws IOException, InterruptedException {
        try (ExecutorService threads =
                Executors.newFixedThreadPool(atOnce, Thread.ofVirtual().factory())) {
            CompletionService<Boolean> results = new ExecutorCompletionService<>(threads);
            for (T item : items) {
                Future<Boolean> _ = results.submit(() -> {
                    task.run(item);
                    return true;
                });
            }
            try {
                for (int done = 0; done < items.size(); done++) {
                    Tasks.resultOf(results.take());
                }
            } finally {
                threads.shutdownNow();
            }
        }
    }
}
