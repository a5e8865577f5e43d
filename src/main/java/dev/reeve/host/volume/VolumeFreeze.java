package dev.reeve.host.volume;

import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.Future;

/** Prevents a group of writers from changing a volume until it is closed or the agent dies. */
sealed interface VolumeFreeze extends Closeable permits CgroupFreeze, GuestFreeze {
    /** The freeze failed or ended early, so the copy is inconsistent. A retry may succeed. */
    final class FreezeFailedException extends IOException {
        FreezeFailedException(String reason) {
            super(reason);
        }
    }

    /** Returns when all writers are frozen, or when the freeze is cancelled. */
    void begin(Future<?> cancelled) throws IOException, InterruptedException;

    /** Thaws the writers. Fails if they did not stay frozen until now. */
    void end() throws IOException, InterruptedException;
}
