package dev.reeve.host.logs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.LogRecord;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A real shim wrote the fixture. Do not edit it: add another fixture for a new format. */
class StoredLogTest {
    @Test
    void aLogOfTheFirstFormatReadsWholeAcrossItsSegments() throws IOException, InterruptedException {
        List<LogRecord> lines = new ArrayList<>();

        MergedLog.read(
                new LogDirectories(Path.of("src/test/resources/dev/reeve/host")),
                () -> List.of(new InstanceId("logs", "job", 1)),
                new LogQuery(LogQuery.ALL, Instant.EPOCH, null, false),
                entry -> lines.add(LogRecord.of(entry)));

        assertThat(lines.subList(0, 400))
                .map(LogRecord::raw)
                .isEqualTo(IntStream.rangeClosed(1, 400)
                        .mapToObj(Integer::toString)
                        .toList());
        assertThat(lines.subList(400, lines.size()))
                .map(line -> line.time() + " " + line.stream() + " " + line.raw())
                .containsExactly("2026-12-26T21:27:51.346602Z stderr oops", "2026-12-26T21:27:51.448586Z stdout last");
    }
}
