package dev.reeve.base.concurrent;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;

/** Allows one thread at a time to work on each key, so that the next thread can reuse the result. */
public final class KeyedLock {
    private final Map<String, CountDownLatch> busy = new ConcurrentHashMap<>();

    public void withLock(String key, BackgroundTasks.Step work) throws IOException, InterruptedException {
        CountDownLatch own = new CountDownLatch(1);
        for (CountDownLatch other = busy.putIfAbsent(key, own); other != null; other = busy.putIfAbsent(key, own)) {
            other.await();
        }
        try {
            work.run();
        } finally {
            busy.remove(key);
            own.countDown();
        }
    }
}
