package dev.reeve.base.json;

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
        "host/network/networks-2.json, host.network.NetworkLayout, 2",
        "agent/node/node-1.json, agent.node.NodeIdentity, 1",
        "cli/remote/contexts-1.json, cli.remote.FleetContexts, 1",
        "agent/act-1.json, agent.handler.AuditLog$Action, 1",
        "host/network/wireguard-1.json, host.network.WireguardKeys$Pair, 1",
        "agent/node/joining-1.json, agent.node.EnrolmentClient$Draft, 1",
        "driver/microvm/machine-1.json, driver.microvm.MicrovmRecord, 1",
        "server/http/server-1.json, server.http.ServerDaemon$Options$SavedOptions, 1",
        "host/vm/verdict-1.json, host.vm.VmmVerdict, 1",
        "host/volume/holder-1.json, host.volume.VolumeAccess$HolderFile, 1"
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
    void aDamagedFileIsNamed(String text, @TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("shelf.json"), text);

        assertThatIOException()
                .isThrownBy(() -> StoredJson.read(file, 1, Shelf.class))
                .withMessageStartingWith(file + " is damaged");
    }
}
