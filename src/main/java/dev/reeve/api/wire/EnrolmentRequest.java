package dev.reeve.api.wire;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A machine's request to join. {@code token} is null if it waits for approval. {@code volumes} are those on the
 * machine.
 */
public record EnrolmentRequest(
        String name, String key, @Nullable String token, List<String> volumes) {
    /** {@code certificate} is null while it waits. */
    public record Answer(@Nullable String certificate, List<String> authorities) {}

    @Override
    public String toString() {
        return name;
    }
}
