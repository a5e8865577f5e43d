package dev.reeve.host.volume;

import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.Future;

/** Keeps some writers from changing a volume until it is closed, or the agent dies. */
sealed interface VolumeFreeze extends Closeable permits CgroupFreeze, GuestFreeze {
    /** The freeze did not take hold or did not last, so a copy is not of one moment. Another attempt may work. */
    final class Broken extends IOException {
        Broken(String reason) {
            super(reason);
        }
    }

    /** Returns once nothing writes any more, or the freeze is {@code cancelled}. */
    void begin(Future<?> cancelled) throws IOException, InterruptedException;

    /** Thaws, and fails unless the freeze has held until now. */
    void end() throws IOException, InterruptedException;
}
