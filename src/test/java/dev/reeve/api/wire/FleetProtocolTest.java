package dev.reeve.api.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.api.FrameStream;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.api.request.Operation;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.RequestTypes;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Checks this build against messages that protocol 1's first implementation wrote. Add lines to those files, but never edit one. */
class FleetProtocolTest {
    @Test
    void everyRequestIsReadAndWrittenAsInProtocolOne() throws IOException {
        for (String line : recorded("requests-1.jsonl")) {
            assertRoundTrip(line, RequestEnvelope.class);
        }
    }

    @Test
    void everyLinkMessageIsReadAndWrittenAsInProtocolOne() throws IOException {
        for (String line : recorded("link-messages-1.jsonl")) {
            assertRoundTrip(line, LinkMessage.class);
        }
    }

    @Test
    void everyTagHasAFixtureAndBelongsToOneRequest() throws IOException {
        Set<String> recorded = recorded("requests-1.jsonl").stream()
                .map(line -> Json.read(line, JsonNode.class).at("/ask/kind").asString())
                .collect(toSet());
        assertThat(RequestTypes.all()
                        .map(type -> type.getAnnotation(Operation.class).tag())
                        .filter(tag -> !tag.isEmpty()))
                .as("append a sample of each new request to requests-1.jsonl")
                .containsExactlyInAnyOrderElementsOf(recorded);
    }

    @Test
    void aRequestWithoutATagIsNeitherSentNorRead() {
        assertThatThrownBy(() -> RequestEnvelope.of(new AgentRequest.Halt(), ""))
                .isInstanceOf(RefusedException.class);
        for (String kind : List.of("Halt", "")) {
            String line = "{\"protocol\":1,\"ask\":{\"kind\":\"" + kind + "\"},\"user\":\"\"}";
            assertThatThrownBy(() -> read(line, RequestEnvelope.class)).isInstanceOf(IOException.class);
        }
    }

    @Test
    void aNodesPartOfADeletionIsSentAsADown() throws IOException {
        assertThat(recorded("requests-1.jsonl"))
                .contains(Json.write(RequestEnvelope.of(new ProjectRequest.DeleteData("shop"), "ada")));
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
