package dev.reeve.agent;

import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;

/** The rights to sessions that have been given and not yet used. */
final class Grants<T> {
    static final Duration LIFETIME = Duration.ofSeconds(60);
    static final int MAX_OUTSTANDING = 256;
    private static final int TOKEN_BYTES = 32;

    private record Given<T>(T right, String user, Moment expires) {}

    private final Map<String, Given<T>> given = new HashMap<>();

    /** Returns the token. */
    synchronized String give(T right, String user, Moment now) {
        given.values().removeIf(old -> old.expires().hasCome(now));
        if (given.size() >= MAX_OUTSTANDING) {
            throw new RefusedException(
                    RefusedException.Kind.UNAVAILABLE,
                    "There are " + MAX_OUTSTANDING + " grants that nobody has used. Try again in a minute.");
        }
        byte[] bytes = new byte[TOKEN_BYTES];
        new SecureRandom().nextBytes(bytes);
        String token = HexFormat.of().formatHex(bytes);
        given.put(token, new Given<>(right, user, now.plus(LIFETIME)));
        return token;
    }

    /** Any try uses it up. */
    synchronized Optional<T> take(String token, String user, Moment now) {
        return Optional.ofNullable(given.remove(token))
                .filter(grant -> grant.user().equals(user) && !grant.expires().hasCome(now))
                .map(Given::right);
    }
}
