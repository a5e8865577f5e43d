package dev.reeve.base.concurrent;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/** A reentrant, interruptible lock for each key. It keeps nothing for a key that is not locked. */
public final class KeyedLock {
    private final Map<String, Thread> owners = new HashMap<>();

    public <T> T withLock(String key, BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        boolean outermost = acquire(key);
        try {
            return work.run();
        } finally {
            if (outermost) {
                release(key);
            }
        }
    }

    /** Returns false if this thread already held the lock. */
    private synchronized boolean acquire(String key) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        Thread current = Thread.currentThread();
        while (!owners.getOrDefault(key, current).equals(current)) {
            wait();
        }
        return owners.put(key, current) == null;
    }

    private synchronized void release(String key) {
        owners.remove(key);
        notifyAll();
    }
}
