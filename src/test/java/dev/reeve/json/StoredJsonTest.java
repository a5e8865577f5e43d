package dev.reeve.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Real daemons wrote the fixtures, whose keys were taken out. They are never edited: a later format gets one of its own. */
class StoredJsonTest {
    @ParameterizedTest
    @CsvSource({
        "network/networks-2.json, network.Layout, 2",
        "node/node-1.json, node.Identity, 1",
        "remote/contexts-1.json, remote.Contexts, 1",
        "agent/act-1.json, agent.Audit$Act, 1",
        "network/wireguard-1.json, network.WireguardKeys$Pair, 1",
        "node/joining-1.json, node.Joining$Draft, 1",
        "runtime/microvm/machine-1.json, runtime.microvm.MachineNote, 1",
        "server/http/server-1.json, server.http.Server$Options$Note, 1",
        "vm/verdict-1.json, vm.Machines$Verdict, 1",
        "volume/holder-1.json, volume.VolumeAccess$Note, 1"
    })
    void aFileOpensAndLosesNothing(String file, String type, int version) throws IOException, ClassNotFoundException {
        Path fixture = Path.of("src/test/resources/dev/reeve", file);

        Object opened = StoredJson.read(
                        fixture, version, Class.forName("dev.reeve." + type).asSubclass(Record.class))
                .orElseThrow();

        assertThat(Json.read(Json.write(opened), JsonNode.class))
                .isEqualTo(Json.read(Files.readString(fixture), JsonNode.class));
    }

    record Shelf(int version, List<String> books) {}

    @ParameterizedTest
    @ValueSource(strings = {"", "null", "[]", "{}", "{\"version\": 1}", "{\"version\": 1, \"books\": [\"a"})
    void aDamagedFileIsNamed(String text, @TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("shelf.json"), text);

        assertThatIOException()
                .isThrownBy(() -> StoredJson.read(file, 1, Shelf.class))
                .withMessageStartingWith(file + " is damaged");
    }
}
