package dev.reeve.base.download;

import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The server answered with an error other than 401. */
public final class HttpStatusException extends IOException {
    private final int status;
    private final boolean temporary;
    private final @Nullable Duration pause;

    /** {@code pause} is how long the server asked the client to wait, if it did. */
    HttpStatusException(String message, int status, boolean temporary, @Nullable Duration pause) {
        super(message);
        this.status = status;
        this.temporary = temporary;
        this.pause = pause;
    }

    /** The status that made a download fail; 0 if it failed otherwise. */
    public static int statusOf(IOException failure) {
        return failure.getCause() instanceof HttpStatusException cause ? cause.status : 0;
    }

    boolean isTemporary() {
        return temporary;
    }

    Optional<Duration> pause() {
        return Optional.ofNullable(pause);
    }
}
