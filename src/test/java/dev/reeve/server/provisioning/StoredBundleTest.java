package dev.reeve.server.provisioning;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.daemon.ReeveHome;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Never edit the fixture. Add another for a later format. */
class StoredBundleTest {
    private static final String FIRST_FORMAT = """
            {"version":1,"spec":"edge","text":"c2VydmljZXM6IHt3ZWI6IHtjb21tYW5kOiBzbGVlcCA5fX0K","commit":""}
            """;

    @Test
    void aBundleOfTheFirstFormatIsImportedAndExported(@TempDir Path directory)
            throws IOException, InterruptedException {
        SpecBundles bundles = new SpecBundles(
                ReeveHome.of(Map.of("REEVE_HOME", directory.toString()), directory, CurrentProcess.uid()), Map.of());
        ByteArrayOutputStream exported = new ByteArrayOutputStream();

        bundles.write(bundles.importForServing(new ByteArrayInputStream(FIRST_FORMAT.getBytes(UTF_8))), "", exported);

        assertThat(bundles.open(new ByteArrayInputStream(exported.toByteArray()))
                        .text())
                .asString(UTF_8)
                .isEqualTo("services: {web: {command: sleep 9}}\n");
    }
}
