package dev.reeve.base.concurrent;

import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/**
 * Runs work on the right kind of thread.
 *
 * <p>Supervision runs on virtual threads, which share a few carrier threads. A virtual thread keeps its carrier while
 * it computes or blocks in the kernel. So work whose duration depends on a user or a remote host gets a platform
 * thread, which the kernel preempts.
 */
public final class Threads {
    private Threads() {}

    public static Thread.Builder platform(String name) {
        return Thread.ofPlatform().daemon().name(name);
    }

    public static <T> Future<T> submit(String name, Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        platform(name).start(task);
        return task;
    }

    /** Runs work on a platform thread. Interrupts are forwarded, and the work has always ended when this returns. */
    public static <T> T onPlatform(String name, BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        return Thread.currentThread().isVirtual() ? await(platform(name), work) : work.run();
    }

    /** Like {@link #onPlatform}, but on a virtual thread, where a {@link java.net.Socket} responds to interrupts. */
    public static <T> T onVirtual(BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        return Thread.currentThread().isVirtual() ? work.run() : await(Thread.ofVirtual(), work);
    }

    /** Runs a call that ignores interrupts, such as a name lookup. If interrupted, leaves it running. */
    public static <T> T runAbandonable(String name, BackgroundTasks.Work<T> work)
            throws IOException, InterruptedException {
        return BackgroundTasks.resultOf(submit(name, work::run));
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

    /** Waits for a thread to end, even if the caller is interrupted. The caller's interrupt status is preserved. */
    public static void joinUninterruptibly(Thread thread) {
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException deferred) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    public interface Interruptible {
        void run() throws InterruptedException;
    }

    /** Makes work into the body of a thread, which an interrupt ends quietly. */
    public static Runnable untilInterrupted(Interruptible work) {
        return () -> {
            try {
                work.run();
            } catch (InterruptedException stopped) {
                Thread.currentThread().interrupt();
            }
        };
    }
}
