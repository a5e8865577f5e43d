package dev.reeve.server.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.error.RefusedException;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** A real server created this unused key and this token. Never edit them. */
class SigningKeysTest {
    private static final String TOKEN =
            "reeve1.eyJraW5kIjoibm9kZSIsInN1YmplY3QiOiJuMSIsInNwZWMiOiJ3ZWIiLCJleHBpcmVzIjoyMTEzNjM0OTExLCJrZXkiOiI0N2JhNWY0ZiIsImF1dGhvcml0eSI6IjlmNWYxYmU5MDRjMjJiYmNjNjFjYWY2M2FhMzhjZDU0ZTMxMTZkYjNiMzA4OWFlYmI2MGU4NzAyODNhZjg5MGUifQ.W7XJtNnrHwirHcbOqA7hZfsZKQdhba49mG-DEiYDpDw";

    private final SigningKeys keys = new SigningKeys(Path.of("src/test/resources/dev/reeve/server/trust/signing.json"));

    @Test
    void aTokenOfTheFirstFormatIsVerifiedByAKeyOfTheFirstFormat() throws IOException {
        assertThat(keys.verify(TOKEN))
                .extracting(TokenClaims::kind, TokenClaims::subject, TokenClaims::spec)
                .containsExactly(TokenClaims.Kind.NODE, "n1", "web");
    }

    @Test
    void changingAnyCharacterInvalidatesAToken() {
        for (int i = 0; i < TOKEN.length(); i++) {
            String changed = TOKEN.substring(0, i) + (TOKEN.charAt(i) == 'A' ? 'B' : 'A') + TOKEN.substring(i + 1);

            assertThatThrownBy(() -> keys.verify(changed)).as(changed).isInstanceOf(RefusedException.class);
        }
    }
}
