package dev.reeve.api.rest;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.RandomHex;
import dev.reeve.base.value.Sha256;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/** Short-lived, single-use codes for login links, and the tokens that they were exchanged for. */
public final class DashboardLogins implements DashboardRoutes.Authenticator {
    public static final Duration CODE_LIFETIME = Duration.ofMinutes(10);
    private static final int SECRET_BYTES = 32;

    private final RequestHandler handler;
    private final LongSupplier clock;

    /** Both are stored as digests, so that the timing of a lookup reveals nothing about them. */
    private final Map<String, Long> codeExpiries = new ConcurrentHashMap<>();

    private final Set<String> tokens = ConcurrentHashMap.newKeySet();

    /** {@code clock} is in milliseconds. */
    public DashboardLogins(RequestHandler handler, LongSupplier clock) {
        this.handler = handler;
        this.clock = clock;
    }

    public String newCode() {
        codeExpiries.values().removeIf(expiry -> expiry < clock.getAsLong());
        String code = RandomHex.secret(SECRET_BYTES);
        codeExpiries.put(Sha256.of(code), clock.getAsLong() + CODE_LIFETIME.toMillis());
        return code;
    }

    @Override
    public String redeem(String code) {
        Long expiry = codeExpiries.remove(Sha256.of(code));
        if (expiry == null || expiry < clock.getAsLong()) {
            throw refusal("This link has been used, or is too old.");
        }
        String token = RandomHex.secret(SECRET_BYTES);
        tokens.add(Sha256.of(token));
        return token;
    }

    @Override
    public RequestHandler admit(String token) {
        if (!tokens.contains(Sha256.of(token))) {
            throw refusal("This needs a login link.");
        }
        return handler;
    }

    private static RefusedException refusal(String what) {
        return new RefusedException(ErrorCode.FORBIDDEN, what + " Press Enter in `reeve ui` for another.");
    }
}
