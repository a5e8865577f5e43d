package dev.reeve.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.daemon.Home;
import dev.reeve.linux.Self;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The fixture is never edited: a later format gets one of its own. */
class StoredParcelTest {
    private static final String FIRST_FORMAT = """
            {"version":1,"spec":"edge","text":"c2VydmljZXM6IHt3ZWI6IHtjb21tYW5kOiBzbGVlcCA5fX0K","commit":""}
            """;

    @Test
    void aParcelOfTheFirstFormatIsTakenInAndPassedOn(@TempDir Path folder) throws IOException, InterruptedException {
        Parcels parcels = new Parcels(Home.of(Map.of("REEVE_HOME", folder.toString()), folder, Self.uid()), Map.of());
        ByteArrayOutputStream passedOn = new ByteArrayOutputStream();

        parcels.write(parcels.handDown(new ByteArrayInputStream(FIRST_FORMAT.getBytes(UTF_8))), "", passedOn);

        assertThat(parcels.open(new ByteArrayInputStream(passedOn.toByteArray()))
                        .text())
                .asString(UTF_8)
                .isEqualTo("services: {web: {command: sleep 9}}\n");
    }
}
