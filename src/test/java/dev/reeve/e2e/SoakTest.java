package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A short run of {@code scripts/soak}. */
@Tag("lab")
class SoakTest {
    @Test
    void everyCheckPassesUnderEveryKindOfFault(@TempDir Path output) {
        List<String> command = List.of(
                "scripts/soak",
                "--seed=1",
                "--kills=8",
                "--calm=15",
                "--runtimes=process,container",
                "--images=" + TestImages.directory());
        Checkout.root();

        TestProcess soak = new TestProcess(command, Checkout.SOURCES, System.getenv(), output);

        assertThat(soak.exits(0).out())
                .contains("'agents killed'", "'full disks'", "'shortages of descriptors'")
                .containsPattern("'shims killed': [1-9]")
                .endsWith("all checks passed\n");
    }
}
