package dev.reeve.base.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class KeyedLockTest {
    private final KeyedLock locks = new KeyedLock();

    @Test
    void aKeyStaysLockedUntilItsOutermostUseEnds() throws Exception {
        FutureTask<String> waiter = new FutureTask<>(() -> locks.withLock("a", () -> "second"));

        locks.withLock("a", () -> {
            assertThat(locks.withLock("a", () -> "nested")).isEqualTo("nested");
            startAndAwaitBlocked(waiter);
            return Threads.runAbandonable("other", () -> locks.withLock("b", () -> "another key is free"));
        });

        assertThat(waiter.get()).isEqualTo("second");
    }

    @Test
    void anInterruptEndsAWait() throws Exception {
        FutureTask<String> waiter = new FutureTask<>(() -> locks.withLock("a", () -> "second"));

        locks.withLock("a", () -> {
            startAndAwaitBlocked(waiter).interrupt();
            return assertThatThrownBy(waiter::get).hasCauseInstanceOf(InterruptedException.class);
        });
    }

    @Test
    void aFailureReleasesTheKey() throws Exception {
        assertThatThrownBy(() -> locks.withLock("a", () -> {
                    throw new IOException("failed");
                }))
                .hasMessage("failed");

        assertThat(Threads.runAbandonable("other", () -> locks.withLock("a", () -> "free")))
                .isEqualTo("free");
    }

    private static Thread startAndAwaitBlocked(Runnable task) {
        Thread thread = Threads.platform("waiter").start(task);
        await().until(() -> thread.getState() == Thread.State.WAITING);
        return thread;
    }
}
