package dev.reeve.host.shim.run;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.host.shim.LaunchRecord;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Reports a stopping run that survives SIGKILL, so that commands do not wait for it forever. */
record StopWatchdog(InstanceId id, LaunchRecord record, int shim, Future<?> ended, Consumer<RunEvent> events)
        implements Runnable {
    /** Long enough for a large process to release its memory. */
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(5);

    @Override
    public void run() {
        try {
            Optional<UnkillableProcess> previous = Optional.empty();
            while (!BackgroundTasks.awaitDone(ended, CHECK_INTERVAL)) {
                Optional<UnkillableProcess> found = UnkillableProcess.below(shim);
                if (found.isPresent() && found.equals(previous)) {
                    events.accept(new RunEvent.StopBlocked(
                            id, record.run(), found.get().describe()));
                    return;
                }
                previous = found;
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }
}
