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

/** A real agent and shim wrote the fixtures. They are never edited: a later format gets its own. */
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

    @Test
    void aOneOffsNoteOfTheFirstFormatTellsWhatToClearAway() throws IOException {
        RunNote note = RunNote.parse(Files.readString(Path.of("src/test/resources/dev/reeve/runtime/shim/note-1")));

        assertThat(note)
                .extracting(RunNote::isOneOff, RunNote::token, RunNote::stopGrace)
                .containsExactly(true, "423050350aca5866cb7923e3d74e9f7b", Duration.ofSeconds(7));
        assertThat(note.cgroups().format()).contains("/" + note.name());
    }
}
