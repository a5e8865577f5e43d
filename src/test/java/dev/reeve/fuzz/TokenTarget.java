package dev.reeve.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.server.trust.SigningKeys;
import dev.reeve.server.trust.TokenClaims;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.List;

/** Fuzzes a token's claims. They must never be accepted, either alone or with another token's signature. */
final class TokenTarget implements Target {
    private final SigningKeys keys = new SigningKeys(Path.of("src/test/resources/dev/reeve/server/trust/signing.json"));

    private String genuine() throws IOException {
        return keys.mint(TokenClaims.Kind.NODE, "n1", "web", Instant.parse("2100-01-01T00:00:00Z"), "0".repeat(64));
    }

    @Override
    public List<byte[]> seeds() throws IOException {
        return List.of(
                Base64.getUrlDecoder().decode(genuine().split("\\.", 3)[1]),
                Target.bytes("reeve2." + "0".repeat(16) + ("." + "a".repeat(64)).repeat(2)));
    }

    @Override
    public void check(byte[] input) throws IOException {
        String genuine = genuine();
        String text = new String(input, ISO_8859_1);
        BearerToken.read(text).ifPresent(pass -> assertThat(pass.reveal()).isEqualTo(text.strip()));
        for (String token : List.of(
                text,
                genuine.replaceFirst(
                        "\\..*\\.",
                        "." + Base64.getUrlEncoder().withoutPadding().encodeToString(input) + "."))) {
            if (!token.equals(genuine)) {
                assertThatThrownBy(() -> keys.verify(token)).isInstanceOf(RefusedException.class);
            }
        }
    }
}
