package dev.reeve.agent.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.base.json.DamagedFileException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodeIdentityTest {
    private static final NodeIdentity IDENTITY =
            NodeFixture.identity(List.of("https://one.invalid:44443"), "authority", "private key", "certificate");

    private NodeFixture node;

    @BeforeEach
    void createHome(@TempDir Path directory) throws IOException {
        node = new NodeFixture(directory);
    }

    @Test
    void aMachineWithoutTheFileIsNotANode() throws IOException {
        assertThat(FleetMembership.isNode(node.home)).isFalse();
    }

    @Test
    void isReadBackWholeFromAFileThatOnlyItsOwnerCanRead() throws IOException {
        IDENTITY.write(node.home);

        assertThat(node.storedIdentity()).isEqualTo(IDENTITY);
        assertThat(Files.getPosixFilePermissions(FleetMembership.identityFile(node.home)))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
        assertThat(IDENTITY.toString()).doesNotContain("private key");
    }

    @Test
    void aDamagedFileIsAnErrorAndNotAMissingIdentity() throws IOException {
        Files.writeString(FleetMembership.identityFile(node.home), "{\"version\": 1, \"name\": \"alpha\"}");

        assertThatThrownBy(() -> FleetMembership.isNode(node.home)).isInstanceOf(DamagedFileException.class);
    }

    @Test
    void aNewerFormatIsRefused() throws IOException {
        Files.writeString(FleetMembership.identityFile(node.home), "{\"version\": 2}");

        assertThatThrownBy(() -> FleetMembership.isNode(node.home)).hasMessageContaining("format 2");
    }
}
