package dev.reeve.realm;

import java.io.IOException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Work on another thread. */
public final class Tasks {
    public interface Step {
        void run() throws IOException, InterruptedException;
    }

    private Tasks() {}

    /** Returns when both have ended, and throws what either threw. */
    public static void together(Step other, Step own) throws IOException, InterruptedException {
        FutureTask<Boolean> task = new FutureTask<>(() -> {
            other.run();
            return true;
        });
        Thread thread = Thread.startVirtualThread(task);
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
            switch (failed.getCause()) {
                case IOException cause -> throw cause;
                case InterruptedException cause -> throw cause;
                case RuntimeException cause -> throw cause;
                case null, default -> throw new IllegalStateException(failed);
            }
        }
    }
}
