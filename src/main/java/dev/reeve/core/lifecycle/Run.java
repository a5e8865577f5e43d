package dev.reeve.core.lifecycle;

import java.time.Duration;
import java.util.function.LongUnaryOperator;

/**
 * One launch of an instance. {@code pid} is 0 until the launch is confirmed. {@code number} increases with every launch
 * on the machine. Events carry it, so that those of earlier runs are ignored.
 */
public record Run(long number, long revision, int pid, MonotonicTime began) {
    Run translated(LongUnaryOperator revisions, Duration ahead) {
        return new Run(number, revisions.applyAsLong(revision), pid, began.plus(ahead));
    }
}
