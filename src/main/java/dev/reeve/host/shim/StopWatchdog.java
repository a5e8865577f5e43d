package dev.reeve.host.shim;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** Watches a run that is being stopped, and reports if it outlives SIGKILL, so that no command waits for it in vain. */
record StopWatchdog(InstanceId id, LaunchRecord note, int shim, Future<?> ended, Consumer<RunEvent> reports)
        implements Runnable {
    /** Long enough for a large process to give back its memory. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    @Override
    public void run() {
        try {
            Optional<UnkillableProcess> before = Optional.empty();
            while (!endsInTime()) {
                Optional<UnkillableProcess> found = UnkillableProcess.below(shim);
                if (found.isPresent() && found.equals(before)) {
                    reports.accept(
                            new RunEvent.StopBlocked(id, note.run(), found.get().describe()));
                    return;
                }
                before = found;
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean endsInTime() throws InterruptedException {
        try {
            ended.get(PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException | ExecutionException stillThere) {
            return ended.isDone();
        }
    }
}
