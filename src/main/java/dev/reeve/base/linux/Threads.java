package dev.reeve.base.linux;

import java.io.IOException;
import java.util.concurrent.FutureTask;

/**
 * Chooses the kind of thread for a piece of work.
 *
 * <p>Supervision runs on virtual threads. They share a few carrier threads, and nothing takes a carrier from one that
 * computes or waits in the kernel. So work whose length a user or a remote host decides gets a platform thread, which
 * the kernel preempts.
 */
public final class Threads {
    private Threads() {}

    public static Thread.Builder platform(String name) {
        return Thread.ofPlatform().daemon().name(name);
    }

    /** Runs work on a platform thread. An interrupt is passed on, and the work has ended when this returns. */
    public static <T> T onPlatform(String name, BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        return Thread.currentThread().isVirtual() ? await(platform(name), work) : work.run();
    }

    /** The same on a virtual thread, for a {@link java.net.Socket}: on a platform thread, that ignores interrupts. */
    public static <T> T onVirtual(BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        return Thread.currentThread().isVirtual() ? work.run() : await(Thread.ofVirtual(), work);
    }

    /** For a call that ignores interrupts, such as a name lookup. After an interrupt, it is left to end by itself. */
    public static <T> T abandonable(String name, BackgroundTasks.Work<T> work)
            throws IOException, InterruptedException {
        FutureTask<T> task = new FutureTask<>(work::run);
        platform(name).start(task);
        return BackgroundTasks.resultOf(task);
    }

    private static <T> T await(Thread.Builder builder, BackgroundTasks.Work<T> work)
            throws IOException, InterruptedException {
        FutureTask<T> task = new FutureTask<>(work::run);
        Thread thread = builder.start(task);
        try {
            return BackgroundTasks.resultOf(task);
        } finally {
            thread.interrupt();
            thread.join();
        }
    }
}
