package dev.reeve.wire;

import org.jspecify.annotations.Nullable;

/** A call that was cut off, or whose server lost its store. It may have taken effect, and another server may answer. */
public final class Severed extends RuntimeException {
    public Severed(String reason, @Nullable Throwable cause) {
        super(reason, cause);
    }
}
