package dev.reeve.json;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** Real daemons wrote the fixtures, whose keys were taken out. They are never edited: a later format gets one of its own. */
class StoredJsonTest {
    @ParameterizedTest
    @CsvSource({
        "network/networks-2.json, network.Layout, 2",
        "node/node-1.json, node.Identity, 1",
        "remote/contexts-1.json, remote.Contexts, 1"
    })
    void aFileOpensAndLosesNothing(String file, String type, int version) throws IOException, ClassNotFoundException {
        Path fixture = Path.of("src/test/resources/dev/reeve", file);

        Object opened = StoredJson.read(fixture, version, Class.forName("dev.reeve." + type))
                .orElseThrow();

        assertThat(Json.read(Json.write(opened), JsonNode.class))
                .isEqualTo(Json.read(Files.readString(fixture), JsonNode.class));
    }
}
