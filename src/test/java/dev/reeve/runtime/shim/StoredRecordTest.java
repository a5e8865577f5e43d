package dev.reeve.runtime.shim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.lifecycle.Ending;
import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real agent and shim wrote the fixture. It is never edited: a later format gets one of its own. */
class StoredRecordTest {
    @Test
    void aRecordOfTheFirstFormatTellsOfItsRunAndItsEnd(@TempDir Path folder) throws IOException {
        Files.copy(Path.of("src/test/resources/dev/reeve/runtime/shim/record-1"), RunRecord.file(folder));

        try (RunRecord record = RunRecord.open(folder)) {
            RunNote note = record.note();

            assertThat(note)
                    .extracting(RunNote::name, RunNote::run, RunNote::stopSignal, RunNote::stopGrace, RunNote::program)
                    .containsExactly("run.shop.job.1", 1L, Signal.parse("TERM"), Duration.ofSeconds(10), "/bin/sh");
            assertThat(note.cgroups().format()).contains("/run.shop.job.1");
            assertThat(record.status().main()).contains(new ProcessId(21150, 629213));
            assertThat(((Ending.Exit) record.status().ending(note).orElseThrow()).code())
                    .isEqualTo(3);
        }
    }
}
