package dev.reeve.host.logs;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import dev.reeve.core.lifecycle.InstanceId;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Wakes a follower when a log directory changes. This is only a hint: followers also poll periodically. */
final class DirectoryWatch implements Closeable {
    private final @Nullable WatchService service;
    private final Map<WatchKey, InstanceId> watched = new HashMap<>();

    DirectoryWatch() {
        WatchService opened = null;
        try {
            opened = FileSystems.getDefault().newWatchService();
        } catch (IOException noMoreInotify) {
            // The follower relies on polling.
        }
        service = opened;
    }

    /** Watches a directory. Returns true if it was already being watched. */
    boolean watch(InstanceId source, Path directory) {
        try {
            return service != null
                    && watched.put(directory.register(service, ENTRY_CREATE, ENTRY_MODIFY), source) != null;
        } catch (IOException absentOrOverLimit) {
            return false;
        }
    }

    Set<InstanceId> awaitChanges(Duration timeout) throws InterruptedException {
        Set<InstanceId> changed = new HashSet<>();
        if (service == null) {
            Thread.sleep(timeout);
            return changed;
        }
        List<WatchKey> signalled = new ArrayList<>();
        WatchKey first = service.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
        for (WatchKey key = first; key != null; key = service.poll()) {
            signalled.add(key);
        }
        for (WatchKey key : signalled) {
            key.pollEvents();
            Optional.ofNullable(key.reset() ? watched.get(key) : watched.remove(key))
                    .ifPresent(changed::add);
        }
        return changed;
    }

    @Override
    public void close() throws IOException {
        if (service != null) {
            service.close();
        }
    }
}
