package dev.reeve.host.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.base.json.MirroredJson;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LayoutStoreTest {
    private final LayoutFixture fixture = new LayoutFixture();
    private MirroredJson<NetworkLayout> file;

    @BeforeEach
    void storeARunningMember(@TempDir Path directory) throws Exception {
        file = new MirroredJson<>(directory.resolve("networks.json"), NetworkLayout.VERSION, NetworkLayout.class);
        file.write(fixture.reserve("services: {web: {image: box, ports: ['80']}}")
                .start("web.1")
                .layout());
    }

    @Test
    void inTheSameBootTheLayoutLoadsUnchanged() throws Exception {
        assertThat(LayoutStore.load(file, "boot")).isEqualTo(fixture.layout());
    }

    @Test
    void afterARebootNothingRunsButAddressesAndPortsRemain() throws Exception {
        NetworkLayout loaded = LayoutStore.load(file, "next boot");

        assertThat(loaded.bootId()).isEqualTo("next boot");
        assertThat(loaded.running()).isEmpty();
        assertThat(loaded.members().getFirst().leases())
                .isEqualTo(fixture.member("web.1").leases());
        assertThat(loaded.members().getFirst().forwards())
                .isEqualTo(fixture.member("web.1").forwards());
    }

    @Test
    void aFileThatWasReplacedByAnOlderOneLosesToItsCopy() throws Exception {
        Files.writeString(file.file(), Json.write(NetworkLayout.empty("boot")));

        assertThat(LayoutStore.load(file, "boot")).isEqualTo(fixture.layout());
        assertThat(file.peek()).hasValue(fixture.layout());
    }

    @Test
    void withoutFilesTheLayoutIsEmpty() throws Exception {
        file.delete();

        assertThat(LayoutStore.load(file, "boot")).isEqualTo(NetworkLayout.empty("boot"));
    }
}
