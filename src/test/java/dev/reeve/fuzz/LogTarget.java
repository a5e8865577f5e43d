package dev.reeve.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.LogRecord;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.logs.LogDirectories;
import dev.reeve.host.logs.MergedLog;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/** Fuzzes a log's index. A reader must always finish, and never return a byte twice. */
final class LogTarget implements Target {
    private static final InstanceId SOURCE = new InstanceId("shop", "web", 1);
    private static final String OUTPUT = "one\nlevel=warn two\nthree and four\nfive";

    @Override
    public List<byte[]> seeds() {
        ByteBuffer index =
                ByteBuffer.allocate(6 * 16).put(Target.bytes("REEVIDX1")).putLong(0);
        int[][] entries = {{0, 1}, {4, 2}, {19, 3}, {19, 1}, {OUTPUT.length(), 4}};
        for (int[] entry : entries) {
            index.putLong(1_800_000_000_000_000L + entry[0]).putInt(entry[0]).putInt(1 << 8 | entry[1]);
        }
        return List.of(index.array());
    }

    @Override
    public void check(byte[] input) throws IOException, InterruptedException {
        LogDirectories directories = new LogDirectories(Files.createTempDirectory("reeve-fuzz-"));
        try {
            Path directory = Files.createDirectories(directories.of(SOURCE));
            Files.write(directory.resolve("1800000000000.idx"), input);
            Files.writeString(directory.resolve("current.log"), OUTPUT);
            for (long tail : List.of(LogQuery.ALL, 2L)) {
                StringBuilder read = new StringBuilder();
                MergedLog.read(
                        directories, () -> List.of(SOURCE), new LogQuery(tail, Instant.EPOCH, null, false), entry -> {
                            Json.write(LogRecord.of(entry));
                            read.append(entry instanceof LogEntry.Line line ? line.text() : "");
                            assertThat(read.length())
                                    .isLessThanOrEqualTo(
                                            OUTPUT.replace("\n", "").length());
                        });
            }
        } catch (IOException refused) {
            assertThat(refused).hasMessageContaining("newer Reeve");
        } finally {
            FileTrees.remove(directories.root());
        }
    }
}
