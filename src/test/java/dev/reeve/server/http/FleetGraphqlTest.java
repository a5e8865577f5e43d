package dev.reeve.server.http;

import static dev.reeve.testing.TestMachine.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.Event;
import dev.reeve.api.request.CredentialRequest;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import dev.reeve.core.lifecycle.Health;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.server.fleet.SimulatedNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** GraphQL on a server in this process, whose node is simulated. */
class FleetGraphqlTest {
    private static final String STOP = "mutation {stopServiceInstance(project: \"shop\", service: \"%s\") {ok}}";

    @AutoClose
    private ServerFixture fleet;

    private SimulatedNode node;
    private String viewer;
    private String operator;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException, InterruptedException {
        fleet = new ServerFixture(directory);
        node = fleet.join("attic");
        fleet.admin.up("shop", "{db: {command: a, user: nobody}, web: {command: a, user: nobody, depends_on: [db]}}");
        viewer = fleet.credential("viewer", true);
        operator = fleet.credential("operator", false);
    }

    @Test
    void aCallerGetsOnlyWhatItsCredentialAllows() throws IOException {
        assertThat(post("none", "{routes {name}}")).contains("unauthorized");
        assertThat(post(viewer, "{instances(service: \"db\") {state node}}"))
                .contains("{\"state\":\"RUNNING\",\"node\":\"attic\"}");
        assertThat(post(viewer, STOP.formatted("web"))).contains("FORBIDDEN", "read-only");
        assertThat(post(operator, STOP.formatted("db"))).contains("ACTIVE_DEPENDENTS", "\"dependents\":[\"web\"]");
        assertThat(node.running()).hasSize(2);
    }

    @Test
    void aSubscriptionEndsWhenItsCredentialIsRevoked() throws IOException, InterruptedException {
        ClientRequest subscription = request("subscription {stateChanged(after: 0) {service state}}")
                .withHeader("Accept", "text/event-stream");
        ByteArrayOutputStream received = new ByteArrayOutputStream();
        FutureTask<Long> follower = new FutureTask<>(() -> {
            try (ClientResponse response = fleet.send(subscription, viewer)) {
                return response.body().transferTo(received);
            }
        });
        Thread.startVirtualThread(follower);

        assertThat(post(operator, STOP.formatted("web"))).contains("\"ok\":true");
        Event stopped = new Event(
                1,
                Instant.now(),
                Event.Type.STATE_CHANGED,
                "shop",
                "web",
                1,
                InstanceState.STOPPED,
                Health.NONE,
                null,
                null,
                "stopped",
                null);
        node.say(List.of(), List.of(stopped), 1);
        eventually(() -> assertThat(received.toString(UTF_8)).contains("{\"service\":\"web\",\"state\":\"STOPPED\"}"));
        assertThat(follower).isNotDone();

        fleet.admin.call(new CredentialRequest.RevokeCredential("viewer"));
        eventually(() -> assertThat(follower).isDone());
    }

    @Test
    void aNodeWhoseLogsAreMissingIsNamed() throws IOException {
        node.close();

        assertThat(post(viewer, "{logs(project: \"shop\") {stream message}}"))
                .contains("\"reeve\"", "the logs of attic are missing");
    }

    private ClientRequest request(String query) {
        return ClientRequest.of("POST", fleet.url + "/graphql")
                .withBody("application/json", Json.write(Map.of("query", query)));
    }

    private String post(String credential, String query) throws IOException {
        try (ClientResponse response = fleet.send(request(query), credential)) {
            return response.text(1 << 20);
        }
    }
}
