package dev.reeve.driver.microvm;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImageInitTest {
    @TempDir
    Path root;

    private void write(String path, String text) throws IOException {
        Path file = root.resolve(path);
        Files.createDirectories(file.getParent());
        Files.writeString(file, text);
    }

    private boolean startsInit(String... command) {
        return new ImageInit(root, "/usr/bin:/bin", "/app").isStartedBy(List.of(command));
    }

    @Test
    void anyCommandOfAnImageWithS6OverlayIsTheFirstProcess() throws IOException {
        assertThat(startsInit("/entrypoint.sh")).isFalse();
        write("package/admin/s6-overlay-3.2.1.0/libexec/stage0", "");
        Files.createSymbolicLink(root.resolve("package/admin/s6-overlay"), Path.of("s6-overlay-3.2.1.0"));
        assertThat(startsInit("/entrypoint.sh")).isTrue();
    }

    @Test
    void anInitIsKnownByItsNameItsLinkOrAScriptThatStartsIt() throws IOException {
        write("lib/systemd/systemd", "");
        write("app/start", "#!/bin/sh\nexec /usr/bin/tini -- \"$@\"\n");
        write("bin/wrapped", "#!/usr/bin/dumb-init /bin/sh\n");
        write("bin/migrate", "#!/bin/sh\ngit init\nexec /app/init.sh\nexec initdb\n");
        Files.createSymbolicLink(root.resolve("bin/boot"), Path.of("/lib/systemd/systemd"));

        assertThat(List.of("/init", "/sbin/init", "tini", "/usr/bin/dumb-init", "boot", "./start", "wrapped"))
                .allMatch(this::startsInit);
        assertThat(startsInit("sh", "-c", "mount -a; exec /sbin/init")).isTrue();
        assertThat(List.of("migrate", "initdb", "/app/init.sh", "absent")).noneMatch(this::startsInit);
        assertThat(startsInit("git", "init")).isFalse();
    }
}
