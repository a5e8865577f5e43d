package dev.reeve.core.lifecycle;

import java.time.Duration;
import java.util.function.LongUnaryOperator;

/**
 * One launch of an instance.
 *
 * @param number increases with every launch on the machine; events carry it, so that those of earlier runs are ignored
 * @param pid 0 until the launch is confirmed
 */
public record Run(long number, long revision, int pid, MonotonicTime began) {
    Run translated(LongUnaryOperator revisions, Duration ahead) {
        return new Run(number, revisions.applyAsLong(revision), pid, began.plus(ahead));
    }
}
