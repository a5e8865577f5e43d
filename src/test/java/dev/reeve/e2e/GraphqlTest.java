package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.ProcessId;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** GraphQL on the agent's socket and through {@code reeve ui}, with stock clients. */
class GraphqlTest extends EndToEnd {
    private static final String SERVICES = """
            db: {command: 'echo level=warn msg=hello; touch more; exec tail -f more', healthcheck: {test: [CMD, 'true']}}
            web: {command: sleep 600, depends_on: [db]}
            """;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void theAgentLoadsItOnFirstUseAndAStockClientIntrospectsQueriesAndMutates() {
        box.up(SERVICES);
        String classes = Path.of(System.getProperty("java.home"), "bin/jcmd") + " "
                + box.agent().pid() + " VM.class_hierarchy";
        assertThat(box.shell(classes).out())
                .contains("dev.reeve.api.rest.RouteDispatcher")
                .doesNotContain("graphql.GraphQL", "websocket", "victools");

        assertThat(error("mutation {stopServiceInstance(project: \"shop\", service: \"db\") {ok}}")
                        .toString())
                .contains("\"code\":\"ACTIVE_DEPENDENTS\"", "\"dependents\":[\"web\"]");
        assertThat(box.shell(classes).out()).contains("graphql.GraphQL");

        UiProcess ui = UiProcess.start(box, "");
        box.environment.put("AUTHORIZATION", "Authorization: Bearer " + ui.logIn(box));
        box.environment.put("URL", ui.address() + "/graphql");

        assertThat(box.shell("gqlintrospect -H \"$AUTHORIZATION\" $URL").out())
                .contains("type Subscription", "stopServiceInstance(", "ACTIVE_DEPENDENTS");
        assertThat(gqlclient("{instances(state: RUNNING) {service health pid} routes {name}}")
                        .exits(0)
                        .json()
                        .at("/instances/0")
                        .toString())
                .isEqualTo("{\"service\":\"db\",\"health\":\"HEALTHY\",\"pid\":"
                        + box.process("db").pid() + "}");
        assertThat(gqlclient(
                                "query($p: String!) {logs(project: $p, level: WARN, since: \"1h\") {service level message}}")
                        .exits(0)
                        .out())
                .contains("[{\"service\":\"db\",\"level\":\"WARN\",\"message\":\"hello\"}]");
        assertThat(gqlclient("mutation {stopServiceInstance(project: \"shop\", service: \"db\") {ok}}")
                        .exits(1)
                        .err())
                .contains("depend on it: web");
        assertThat(gqlclient(
                                "mutation {stopServiceInstance(project: \"shop\", service: \"db\", force: true) {instances {state}}}")
                        .exits(0)
                        .out())
                .contains("STOPPED");
        assertThat(gqlclient("mutation {startServiceInstance(project: \"shop\", service: \"db\") {ok}}")
                        .exits(0)
                        .out())
                .contains("\"ok\":true");
        ProcessId before = box.process("web");
        gqlclient("mutation {restartServiceInstance(project: \"shop\", service: \"web\") {ok}}")
                .exits(0);
        assertThat(box.process("web")).isNotEqualTo(before);
    }

    private TestProcess gqlclient(String operation) {
        return box.start("sh", "-c", "printf %s \"$0\" | gqlclient -H \"$AUTHORIZATION\" -v p=shop $URL", operation);
    }

    private JsonNode error(String operation) {
        return box.start(
                        "curl",
                        "-sS",
                        "--unix-socket",
                        box.home().resolve("run/agent.sock").toString(),
                        "--json",
                        Json.write(Map.of("query", operation)),
                        "http://reeve/graphql")
                .exits(0)
                .json()
                .at("/errors/0/extensions");
    }

    @Test
    void subscriptionsShareAWebSocket() {
        box.up(SERVICES);
        UiProcess ui = UiProcess.start(box, "");
        List<String> heard = new CopyOnWriteArrayList<>();
        try (HttpClient client =
                HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build()) {
            URI address = URI.create(ui.address().replace("http", "ws") + "/graphql");
            assertThatThrownBy(() -> client.newWebSocketBuilder()
                            .subprotocols("graphql-transport-ws")
                            .buildAsync(address, listener(heard))
                            .join())
                    .hasMessageContaining("Handshake");
            WebSocket socket = client.newWebSocketBuilder()
                    .subprotocols("graphql-transport-ws")
                    .header("Authorization", "Bearer " + ui.logIn(box))
                    .buildAsync(address, listener(heard))
                    .join();
            try {
                socket.sendText("{\"type\":\"connection_init\"}", true).join();
                subscribe(socket, "state", "subscription {stateChanged(service: \"web\", after: 0) {state}}");
                subscribe(socket, "health", "subscription {healthChanged(after: 0) {service health}}");
                subscribe(socket, "logs", "subscription {logs(project: \"shop\", service: \"db\", tail: 1) {message}}");
                subscribe(socket, "none", "subscription {stateChanged @skip(if: true) {cursor}}");
                subscribe(socket, "wrong", "subscription {logs(project: \"blog\") {message}}");
                eventually(() -> assertThat(String.join("\n", heard))
                        .contains(
                                "connection_ack",
                                "\"hello\"",
                                "{\"service\":\"db\",\"health\":\"HEALTHY\"}",
                                "UNKNOWN_PROJECT",
                                "INVALID_REQUEST"));

                box.shell("echo live >>more");
                eventually(() -> assertThat(String.join("\n", heard)).contains("\"live\""));
                socket.sendText("{\"type\":\"complete\",\"id\":\"logs\"}", true).join();
                subscribe(socket, "stop", "mutation {stopServiceInstance(project: \"shop\", service: \"web\") {ok}}");
                eventually(() -> assertThat(String.join("\n", heard))
                        .contains("{\"state\":\"STOPPED\"}", "\"ok\":true", "\"complete\""));
                box.shell("echo unheard >>more; \"$0\" start web");

                subscribe(socket, "state", "{routes {name}}");
                eventually(() -> assertThat(heard).contains("closed 4409"));
                assertThat(String.join("\n", heard)).doesNotContain("unheard");
            } finally {
                socket.abort();
            }
        }
        assertThat(ui.job().err()).isEmpty();
    }

    private static void subscribe(WebSocket socket, String id, String operation) {
        socket.sendText(Json.write(Map.of("type", "subscribe", "id", id, "payload", Map.of("query", operation))), true)
                .join();
    }

    private static WebSocket.Listener listener(List<String> heard) {
        return new WebSocket.Listener() {
            private final StringBuilder message = new StringBuilder();

            @Override
            public CompletionStage<?> onText(WebSocket socket, CharSequence text, boolean last) {
                message.append(text);
                if (last) {
                    heard.add(message.toString());
                    message.setLength(0);
                }
                socket.request(1);
                return null;
            }

            @Override
            public CompletionStage<?> onClose(WebSocket socket, int code, String reason) {
                heard.add("closed " + code);
                return null;
            }
        };
    }
}
