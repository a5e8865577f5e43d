package dev.reeve.server.site;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class RemoteErrorParserTest {
    @Test
    void aNodesFailureIsReevesOwnErrorAndNotALineOfItsBuild() {
        assertThat(lineOf("web: a.c:1: error: harmless", "error: Cannot build web", "See the docs."))
                .isEqualTo("error: Cannot build web");
        assertThat(lineOf("reeve.yaml:1:2: error: Unknown key", "  ^")).isEqualTo("reeve.yaml:1:2: error: Unknown key");
        assertThat(lineOf("starting", "Killed")).isEqualTo("Killed");
    }

    private static String lineOf(String... lines) {
        RemoteErrorParser error = new RemoteErrorParser();
        List.of(lines).forEach(error);
        return error.line();
    }
}
