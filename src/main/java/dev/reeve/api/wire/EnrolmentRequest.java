package dev.reeve.api.wire;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A machine's request to join. {@code token} is null for one that waits to be approved. {@code volumes} are those that it has. */
public record EnrolmentRequest(
        String name, String key, @Nullable String token, List<String> volumes) {
    /** {@code certificate} is null while it waits. */
    public record Answer(@Nullable String certificate, List<String> authorities) {}

    @Override
    public String toString() {
        return name;
    }
}
