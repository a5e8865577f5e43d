package dev.reeve.server.trust;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.base.linux.RandomHex;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** The keys that sign a server's tokens. The file is read on each use, so a rotation applies at once. */
public record SigningKeys(Path file) {
    private static final int VERSION = 1;
    private static final int KEY_BYTES = 32;
    private static final int ID_BYTES = 4;
    private static final String HMAC = "HmacSHA256";

    /** {@code until} is null for the current key, which is first. A retired key keeps only its id. */
    private record Key(String id, String secret, @Nullable Instant until) {
        boolean isRetired() {
            return until != null && !Instant.now().isBefore(until);
        }

        Key endingBy(Instant end) {
            Key shortened = new Key(id, secret, until == null || until.isAfter(end) ? end : until);
            return shortened.isRetired() ? new Key(id, "", Instant.EPOCH) : shortened;
        }
    }

    private record KeyRing(int version, List<Key> keys) {}

    void createIfAbsent() throws IOException {
        if (Files.notExists(file)) {
            addKey(List.of());
        }
    }

    /** Adds a new key and returns its id. Existing tokens stay valid for at most {@code grace}. */
    public String rotate(Duration grace) throws IOException, InterruptedException {
        try (FileMutex _ = FileMutex.on(file)) {
            Instant end = Instant.now().plus(grace);
            addKey(load().stream().map(key -> key.endingBy(end)).toList());
            return load().getFirst().id();
        }
    }

    public String mint(TokenClaims.Kind kind, String subject, String spec, Instant expires, String authority)
            throws IOException {
        Key key = load().getFirst();
        String body = TokenClaims.PREFIX
                + encode(Json.write(new TokenClaims(kind, subject, spec, expires.getEpochSecond(), key.id(), authority))
                        .getBytes(UTF_8));
        return body + "." + sign(key, body);
    }

    /** Returns the claims or throws {@link RefusedException}. No claim is trusted or quoted until it is verified. */
    public TokenClaims verify(String text) throws IOException {
        TokenClaims token = TokenClaims.read(text)
                .orElseThrow(() -> new RefusedException(
                        ErrorCode.MALFORMED_TOKEN, "This is not a Reeve token, or it is truncated."));
        Key key = load().stream()
                .filter(each -> each.id().equals(token.key()))
                .findFirst()
                .orElse(null);
        if (key != null && key.isRetired()) {
            throw new RefusedException(
                    ErrorCode.RETIRED_KEY, "The key that signed this token has been rotated out. Get a new token.");
        }
        int dot = text.lastIndexOf('.');
        if (key == null
                || !MessageDigest.isEqual(
                        sign(key, text.substring(0, dot)).getBytes(UTF_8),
                        text.substring(dot + 1).getBytes(UTF_8))) {
            throw new RefusedException(ErrorCode.FORGED_TOKEN, "This server did not sign this token.");
        }
        if (Instant.now().getEpochSecond() >= token.expires()) {
            throw new RefusedException(
                    ErrorCode.EXPIRED_TOKEN,
                    "The token for " + token.describe() + " expired at " + Instant.ofEpochSecond(token.expires())
                            + ". Get a new one.");
        }
        return token;
    }

    private List<Key> load() throws IOException {
        return StoredJson.read(file, VERSION, KeyRing.class)
                .orElseThrow(() -> new IOException(file + " is missing; `reeve server init` creates a new key"))
                .keys();
    }

    private void addKey(List<Key> older) throws IOException {
        Key fresh = new Key(RandomHex.secret(ID_BYTES), RandomHex.secret(KEY_BYTES), null);
        List<Key> keys = Stream.concat(Stream.of(fresh), older.stream()).toList();
        Directories.replacePrivate(file, Json.write(new KeyRing(VERSION, keys)));
    }

    private static String sign(Key key, String body) {
        try {
            Mac mac = Mac.getInstance(HMAC);
            mac.init(new SecretKeySpec(HexFormat.of().parseHex(key.secret()), HMAC));
            return encode(mac.doFinal(body.getBytes(UTF_8)));
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    private static String encode(byte[] bytes) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }
}
