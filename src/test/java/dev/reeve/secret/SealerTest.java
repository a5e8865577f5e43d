package dev.reeve.secret;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SealerTest {
    @TempDir
    Path folder;

    private static SecretValue secret(String text) {
        return new SecretValue(text.getBytes(UTF_8));
    }

    @Test
    void aValueOpensOnlyUnderItsOwnKeyNameAndVersion() throws IOException {
        Sealer sealer = new Sealer(folder.resolve("etc/key"));
        Sealer other = new Sealer(folder.resolve("other"));
        sealer.makeKeyIfAbsent();
        other.makeKeyIfAbsent();
        byte[] sealed = sealer.seal("db", 1, secret("hunter2"));
        sealer.makeKeyIfAbsent();

        assertThat(sealer.open("db", 1, sealed).reveal()).asString(UTF_8).isEqualTo("hunter2");
        assertThat(sealer.seal("db", 1, secret("hunter2"))).isNotEqualTo(sealed);
        assertThatThrownBy(() -> sealer.open("db", 2, sealed)).hasMessageContaining("does not open");
        assertThatThrownBy(() -> sealer.open("web", 1, sealed)).hasMessageContaining("does not open");
        assertThatThrownBy(() -> sealer.open("db", 1, new byte[3])).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> other.open("db", 1, sealed)).hasMessageContaining("does not open");
        Files.setPosixFilePermissions(sealer.keyFile(), PosixFilePermissions.fromString("rw-r-----"));
        assertThatThrownBy(() -> sealer.open("db", 1, sealed)).hasMessageContaining("open to other users");
    }

    @Test
    void redactionCatchesWholeSecretsTheirLinesAndACutEnd() {
        List<SecretValue> secrets = List.of(secret("secret\n"), secret("{\n line-one\n line-two\n}"));
        assertThat(Redaction.apply("a secret { line-two } line-o", secrets))
                .isEqualTo("a [secret] { [secret] } [secret]");
    }
}
