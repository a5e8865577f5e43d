package dev.reeve.agent.handler;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.RandomHex;
import dev.reeve.core.lifecycle.MonotonicTime;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The session grants that have been issued and not yet used. */
final class SessionGrants<T> {
    static final Duration LIFETIME = Duration.ofSeconds(60);
    static final int MAX_OUTSTANDING = 256;
    private static final int TOKEN_BYTES = 32;

    private record Issued<T>(T grant, String user, MonotonicTime expires) {}

    private final Map<String, Issued<T>> issued = new HashMap<>();

    /** Returns the token. */
    synchronized String issue(T grant, String user, MonotonicTime now) {
        issued.values().removeIf(old -> old.expires().hasCome(now));
        if (issued.size() >= MAX_OUTSTANDING) {
            String message = "There are " + MAX_OUTSTANDING + " grants that nobody has used. Try again in a minute.";
            throw new RefusedException(ErrorCode.UNAVAILABLE, message);
        }
        String token = RandomHex.secret(TOKEN_BYTES);
        issued.put(token, new Issued<>(grant, user, now.plus(LIFETIME)));
        return token;
    }

    /** Any attempt uses up the grant, even one that fails. */
    synchronized Optional<T> redeem(String token, String user, MonotonicTime now) {
        return Optional.ofNullable(issued.remove(token))
                .filter(found -> found.user().equals(user) && !found.expires().hasCome(now))
                .map(Issued::grant);
    }
}
