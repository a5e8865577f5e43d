package dev.reeve.server.http;

import static dev.reeve.testing.TestMachine.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a token may fetch from a server in this process. */
class SpecTokensTest {
    @AutoClose
    private ServerFixture server;

    private String token;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException, InterruptedException {
        server = new ServerFixture(directory);
        writeSpec("web", "services: {}");
        writeSpec("db", "# other");
        token = token("--node one --spec web");
    }

    @Test
    void aTokenGetsOnlyItsSpecAsThatIsNow() throws IOException {
        String brief = token("--node one --spec web --ttl 1ms");
        String[] parts = token.split("\\.", -1);

        assertThat(get("/spec/one", token)).isEqualTo("services: {} 200");
        writeSpec("web", "# edited");
        assertThat(get("/spec/one", token)).isEqualTo("# edited 200");
        assertThat(get("/spec/two", token)).contains("wrong_node").endsWith("403");
        eventually(() ->
                assertThat(get("/spec/one", brief)).contains("expired_token").endsWith("401"));
        assertThat(get("/spec/one", "reeve1.bnVsbA." + parts[2]))
                .contains("malformed_token")
                .endsWith("401");
        assertThat(get("/specs", token)).contains("not_admin").endsWith("403");
        assertThat(get("/specs", token("--admin"))).isEqualTo("{\"specs\":[\"db\",\"web\"]} 200");
        assertThat(get("/spec/..%2f..%2fserver%2fca.key", token)).endsWith("400");
        assertThat(get("/spec/one", "x".repeat(20_000))).endsWith("431");
    }

    @Test
    void aRotatedKeysTokensLastOnlyForTheGracePeriod() throws IOException {
        server.reeve("server rotate-key --grace 1h");
        assertThat(get("/spec/one", token)).endsWith("200");
        server.reeve("server rotate-key");
        assertThat(get("/spec/one", token)).contains("retired_key").endsWith("401");
        assertThat(get("/spec/one", token("--node one --spec db"))).isEqualTo("# other 200");
    }

    private void writeSpec(String name, String text) {
        TestFiles.write(server.home().resolve("etc/specs/" + name + ".yaml"), text);
    }

    private String token(String options) {
        return server.reeve("token " + options).out().strip();
    }

    /** Returns the response body, a space and the status. */
    private String get(String path, String bearer) throws IOException {
        try (ClientResponse response = server.send(ClientRequest.of("GET", server.url + path), bearer)) {
            return response.text(1 << 20) + " " + response.status();
        }
    }
}
