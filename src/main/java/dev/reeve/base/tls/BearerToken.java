package dev.reeve.base.tls;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.RandomHex;
import dev.reeve.base.value.Sha256;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A fleet's join token, or a user's credential. The fleet stores a digest of each one, so it can revoke them. The
 * holder authenticates the server with {@code authority}, the SHA-256 of its CA certificate.
 */
public record BearerToken(String id, String authority, String secret) {
    private static final Pattern SYNTAX = Pattern.compile("reeve2\\.([0-9a-f]{16})\\.([0-9a-f]{64})\\.([0-9a-f]{64})");
    private static final int ID_BYTES = 8;
    private static final int SECRET_BYTES = 32;

    public static BearerToken generate(String authority) {
        return new BearerToken(newId(), authority, RandomHex.secret(SECRET_BYTES));
    }

    public static String newId() {
        return RandomHex.secret(ID_BYTES);
    }

    public static Optional<BearerToken> read(String text) {
        Matcher parts = SYNTAX.matcher(text.strip());
        return parts.matches()
                ? Optional.of(new BearerToken(parts.group(1), parts.group(2), parts.group(3)))
                : Optional.empty();
    }

    public String digest() {
        return Sha256.of(secret);
    }

    public boolean matches(String storedDigest) {
        return MessageDigest.isEqual(digest().getBytes(UTF_8), storedDigest.getBytes(UTF_8));
    }

    public String reveal() {
        return "reeve2." + id + "." + authority + "." + secret;
    }

    @Override
    public String toString() {
        return id;
    }
}
