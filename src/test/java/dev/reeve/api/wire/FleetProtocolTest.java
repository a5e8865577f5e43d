package dev.reeve.api.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.FrameStream;
import dev.reeve.base.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Checks this build against messages that protocol 1's first implementation wrote. Never edit those files. */
class FleetProtocolTest {
    @Test
    void everyRequestIsReadAndWrittenAsInProtocolOne() throws IOException {
        for (String line : recorded("requests-1.jsonl")) {
            assertRoundTrip(line, Request.Envelope.class);
        }
    }

    @Test
    void everyLinkMessageIsReadAndWrittenAsInProtocolOne() throws IOException {
        for (String line : recorded("link-messages-1.jsonl")) {
            assertRoundTrip(line, LinkMessage.class);
        }
    }

    private static void assertRoundTrip(String line, Class<?> type) throws IOException {
        Object message = read(line, type);
        assertThat(Json.read(Json.write(message), JsonNode.class)).isEqualTo(Json.read(line, JsonNode.class));
    }

    private static <T> T read(String line, Class<T> type) throws IOException {
        return new FrameStream.Frame('Q', line.getBytes(UTF_8)).json(type);
    }

    private static List<String> recorded(String file) throws IOException {
        try (InputStream lines = FleetProtocolTest.class.getResourceAsStream(file)) {
            return new String(lines.readAllBytes(), UTF_8).lines().toList();
        }
    }
}
