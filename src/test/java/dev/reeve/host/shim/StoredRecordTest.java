package dev.reeve.host.shim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.RunOutcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real agent and shim wrote the fixtures. They are never edited: a later format gets its own. */
class StoredRecordTest {
    @Test
    void aRecordOfTheFirstFormatTellsOfItsRunAndItsEnd(@TempDir Path directory) throws IOException {
        Files.copy(Path.of("src/test/resources/dev/reeve/host/shim/record-1"), RunRecord.file(directory));

        try (RunRecord record = RunRecord.open(directory)) {
            LaunchRecord note = record.note();

            assertThat(note)
                    .extracting(
                            LaunchRecord::name,
                            LaunchRecord::run,
                            LaunchRecord::stopSignal,
                            LaunchRecord::stopGrace,
                            LaunchRecord::program)
                    .containsExactly("run.shop.job.1", 1L, Signal.parse("TERM"), Duration.ofSeconds(10), "/bin/sh");
            assertThat(note.cgroups().format()).contains("/run.shop.job.1");
            assertThat(record.status().main()).contains(new ProcessId(21150, 629213));
            assertThat(((RunOutcome.Exit) record.status().ending(note).orElseThrow()).code())
                    .isEqualTo(3);
        }
    }

    @Test
    void aOneOffsNoteOfTheFirstFormatTellsWhatToClearAway() throws IOException {
        LaunchRecord note =
                LaunchRecord.parse(Files.readString(Path.of("src/test/resources/dev/reeve/host/shim/note-1")));

        assertThat(note)
                .extracting(LaunchRecord::isOneOff, LaunchRecord::token, LaunchRecord::stopGrace)
                .containsExactly(true, "423050350aca5866cb7923e3d74e9f7b", Duration.ofSeconds(7));
        assertThat(note.cgroups().format()).contains("/" + note.name());
    }
}
