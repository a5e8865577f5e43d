package dev.reeve.host.shim.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.LaunchRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real agent and shim wrote the fixtures. They are never edited: a later format gets its own. */
class StoredRecordTest {
    @Test
    void readsTheRunAndItsExitFromFormatOne(@TempDir Path directory) throws IOException {
        Files.copy(Path.of("src/test/resources/dev/reeve/host/shim/record-1"), RunRecord.file(directory));

        try (RunRecord file = RunRecord.open(directory)) {
            LaunchRecord record = file.launchRecord();

            assertThat(record)
                    .extracting(
                            LaunchRecord::name,
                            LaunchRecord::run,
                            LaunchRecord::stopSignal,
                            LaunchRecord::stopGrace,
                            LaunchRecord::program)
                    .containsExactly("run.shop.job.1", 1L, Signal.parse("TERM"), Duration.ofSeconds(10), "/bin/sh");
            assertThat(record.cgroups().format()).contains("/run.shop.job.1");
            assertThat(file.status().main()).contains(new ProcessId(21150, 629213));
            assertThat(((RunOutcome.Exit) file.status()
                                    .outcome(record, FailureClassifier.DEFAULT)
                                    .orElseThrow())
                            .code())
                    .isEqualTo(3);
        }
    }

    @Test
    void readsAOneOffRecordFromFormatOne() throws IOException {
        LaunchRecord record =
                LaunchRecord.parse(Files.readString(Path.of("src/test/resources/dev/reeve/host/shim/note-1")));

        assertThat(record)
                .extracting(LaunchRecord::isOneOff, LaunchRecord::token, LaunchRecord::stopGrace)
                .containsExactly(true, "423050350aca5866cb7923e3d74e9f7b", Duration.ofSeconds(7));
        assertThat(record.cgroups().format()).contains("/" + record.name());
    }
}
