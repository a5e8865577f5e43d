package dev.reeve.host.secret;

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

class SecretCipherTest {
    @TempDir
    Path directory;

    private static SecretValue secret(String text) {
        return new SecretValue(text.getBytes(UTF_8));
    }

    @Test
    void aValueOpensOnlyUnderItsOwnKeyNameAndVersion() throws IOException {
        SecretCipher cipher = new SecretCipher(directory.resolve("etc/key"));
        SecretCipher other = new SecretCipher(directory.resolve("other"));
        cipher.createKeyIfAbsent();
        other.createKeyIfAbsent();
        byte[] sealed = cipher.encrypt("db", 1, secret("hunter2"));
        cipher.createKeyIfAbsent();

        assertThat(cipher.decrypt("db", 1, sealed).reveal()).asString(UTF_8).isEqualTo("hunter2");
        assertThat(cipher.encrypt("db", 1, secret("hunter2"))).isNotEqualTo(sealed);
        assertThatThrownBy(() -> cipher.decrypt("db", 2, sealed)).hasMessageContaining("cannot decrypt");
        assertThatThrownBy(() -> cipher.decrypt("web", 1, sealed)).hasMessageContaining("cannot decrypt");
        assertThatThrownBy(() -> cipher.decrypt("db", 1, new byte[3])).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> other.decrypt("db", 1, sealed)).hasMessageContaining("cannot decrypt");
        Files.setPosixFilePermissions(cipher.keyFile(), PosixFilePermissions.fromString("rw-r-----"));
        assertThatThrownBy(() -> cipher.decrypt("db", 1, sealed)).hasMessageContaining("open to other users");
    }

    @Test
    void redactionCatchesWholeSecretsTheirLinesAndACutEnd() {
        List<SecretValue> secrets = List.of(secret("secret\n"), secret("{\n line-one\n line-two\n}"));
        assertThat(SecretRedactor.apply("a secret { line-two } line-o", secrets))
                .isEqualTo("a [secret] { [secret] } [secret]");
    }
}
