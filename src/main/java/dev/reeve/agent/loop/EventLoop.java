package dev.reeve.agent.loop;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.RunEvent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The one thread that touches the {@link AgentState}. It sleeps until a task is queued or an alarm is due. */
public final class EventLoop {
    private static final int MAX_QUEUED = 65_536;
    private static final int MAX_PER_TURN = 1024;

    /** Runs on the loop, so it must be quick. Any exception but a refusal or an I/O error ends the agent. */
    public interface Query<T> {
        T run(AgentState state, MonotonicTime now) throws IOException;
    }

    /** A {@link Query} without a result. */
    public interface Task {
        void run(AgentState state, MonotonicTime now) throws IOException;
    }

    /** Periodic work on the loop that is not supervision. */
    public interface PeriodicWork {
        /** Called after every turn. Returns when to be called again at the latest. */
        MonotonicTime after(AgentState state, boolean busy, MonotonicTime now);
    }

    private final BlockingQueue<BiConsumer<AgentState, MonotonicTime>> inbox = new LinkedBlockingQueue<>(MAX_QUEUED);
    private final List<Runnable> answers = new ArrayList<>();
    private @Nullable Thread thread;

    public static MonotonicTime now() {
        return new MonotonicTime(CurrentProcess.monotonicMillis());
    }

    /** Events may be posted before this is called. */
    public void start(AgentState state, PeriodicWork periodicWork) {
        thread = Thread.ofPlatform().name("loop").start(() -> run(state, periodicWork));
    }

    public <T> LoopRef<T> ref(Function<AgentState, T> part) {
        return new LoopRef<>(this, part);
    }

    public void post(RunEvent event) {
        submit((state, now) -> state.on(event, now));
    }

    /** Queues the task even if the calling thread is interrupted. */
    public void submit(BiConsumer<AgentState, MonotonicTime> task) {
        boolean interrupted = false;
        for (boolean queued = false; !queued; ) {
            try {
                inbox.put(task);
                queued = true;
            } catch (InterruptedException later) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Returns at the end of the turn, once all state that the answer reflects has been stored. */
    public <T> T call(Query<T> query) throws InterruptedException {
        CompletableFuture<T> answer = new CompletableFuture<>();
        inbox.put((state, now) -> {
            try {
                T value = query.run(state, now);
                answers.add(() -> answer.complete(value));
            } catch (RefusedException refused) {
                answer.completeExceptionally(refused);
            } catch (IOException failure) {
                answer.completeExceptionally(new RefusedException(
                        ErrorCode.UNAVAILABLE, "Nothing was changed, because " + Errno.explain(failure) + "."));
            }
        });
        // Not interruptible: the caller must receive whatever the query has set up, in order to release it.
        try {
            return answer.join();
        } catch (CompletionException refused) {
            throw (RefusedException) requireNonNull(refused.getCause());
        }
    }

    /** Like {@link #call}, without a result. */
    public void execute(Task task) throws InterruptedException {
        call((state, now) -> {
            task.run(state, now);
            return true;
        });
    }

    public void stop() throws InterruptedException {
        if (thread != null) {
            thread.interrupt();
            thread.join();
        }
    }

    private void run(AgentState state, PeriodicWork periodicWork) {
        List<BiConsumer<AgentState, MonotonicTime>> turn = new ArrayList<>();
        try {
            while (true) {
                state.finishTurn(now());
                answers.forEach(Runnable::run);
                answers.clear();
                MonotonicTime wakeAt =
                        periodicWork.after(state, !turn.isEmpty(), now()).orEarlier(state.nextAlarm());
                turn.clear();
                Optional.ofNullable(inbox.poll(wakeAt.since(now()).toMillis(), TimeUnit.MILLISECONDS))
                        .ifPresent(turn::add);
                inbox.drainTo(turn, MAX_PER_TURN);
                turn.forEach(task -> task.accept(state, now()));
            }
        } catch (InterruptedException stopped) {
            // Only the wait above is interruptible, and everything was stored before it.
        }
    }
}
