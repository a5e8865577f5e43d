package dev.reeve.server.trust;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import java.util.Base64;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;

/**
 * A token's contents. Anyone who has the token can read them, but only its server can verify them.
 *
 * @param subject the node or the repository; empty for an administrator
 * @param spec empty except for a node
 * @param expires in seconds since the epoch
 * @param key the id of the signing key
 * @param authority the SHA-256 of the server's CA certificate, which the holder uses to authenticate the server
 */
public record TokenClaims(Kind kind, String subject, String spec, long expires, String key, String authority) {
    static final String PREFIX = "reeve1.";

    private static final Pattern SYNTAX = Pattern.compile("reeve1\\.([\\w-]{1,2000})\\.[\\w-]{43}");

    public enum Kind {
        NODE,
        REPOSITORY,
        ADMIN
    }

    /** Parses a token without verifying its signature. */
    public static Optional<TokenClaims> read(String text) {
        Matcher parts = SYNTAX.matcher(text);
        if (!parts.matches()) {
            return Optional.empty();
        }
        try {
            String json = new String(Base64.getUrlDecoder().decode(parts.group(1)), UTF_8);
            return Optional.ofNullable(Json.read(json, TokenClaims.class))
                    .filter(token -> Stream.of(token.kind, token.subject, token.spec, token.key, token.authority)
                            .allMatch(Objects::nonNull));
        } catch (JacksonException | IllegalArgumentException malformed) {
            return Optional.empty();
        }
    }

    public String describe() {
        return switch (kind) {
            case NODE -> "the node " + subject;
            case REPOSITORY -> "the repository " + subject;
            case ADMIN -> "an administrator";
        };
    }
}
