package dev.reeve.api.graphql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.agent.AgentFixture;
import dev.reeve.base.http.ClientConnection;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** The codes of GraphQL's errors, on the socket of an agent in this process. */
class GraphqlErrorCodesTest {
    @AutoClose
    private AgentFixture agent;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException, InterruptedException {
        agent = new AgentFixture(directory);
    }

    @Test
    void eachKindOfMistakeHasItsCode() throws IOException {
        agent.manifest("web: {command: sleep 600}");
        agent.reeve("up --no-wait");
        Path socket = agent.listen();

        Map.of(
                        "mutation {startServiceInstance(project: \"shop\", service: \"wb\") {ok}}",
                        "UNKNOWN_SERVICE",
                        "{logs(project: \"blog\") {raw}}",
                        "UNKNOWN_PROJECT",
                        "{logs(project: \"../shop\") {raw}}",
                        "INVALID_REQUEST",
                        "{logs(project: \"shop\", tail: -1) {raw}}",
                        "INVALID_REQUEST",
                        "{instances {colour}}",
                        "INVALID_REQUEST",
                        "{instances",
                        "INVALID_REQUEST",
                        "subscription {stateChanged {state}}",
                        "INVALID_REQUEST",
                        "{routes {name}} #" + "x".repeat(70_000),
                        "INVALID_REQUEST")
                .forEach((operation, code) ->
                        assertThat(codeOf(socket, operation)).as(operation).isEqualTo(code));
    }

    private static String codeOf(Path socket, String operation) {
        ClientRequest request = ClientRequest.of("POST", "/graphql")
                .withBody("application/json", Json.write(Map.of("query", operation)));
        try (ClientResponse response = ClientConnection.unix(socket).send(request)) {
            return Json.read(response.text(1 << 20), JsonNode.class)
                    .at("/errors/0/extensions/code")
                    .asString();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
