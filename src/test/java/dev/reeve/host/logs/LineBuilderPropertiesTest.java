package dev.reeve.host.logs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.core.lifecycle.InstanceId;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class LineBuilderPropertiesTest {
    @Property(tries = 60, seed = "1")
    void howeverOutputIsCutNoByteIsLostAndNoCharacterSplit(@ForAll long seed) {
        Random random = new Random(seed);
        String text = IntStream.range(0, 8)
                .mapToObj(_ -> List.of("a", "é", "€", "😀")
                                .get(random.nextInt(4))
                                .repeat(random.nextInt(random.nextBoolean() ? 5 : 70_000))
                        + (random.nextBoolean() ? "\n" : ""))
                .collect(joining());
        List<LogEntry.Line> lines = new ArrayList<>();
        LineBuilder builder = new LineBuilder(
                new InstanceId("p", "s", 1), LogEntry.Channel.STDOUT, entry -> lines.add((LogEntry.Line) entry));

        ByteBuffer bytes = ByteBuffer.wrap(text.getBytes(UTF_8));
        for (int at = 0, length; at < bytes.limit(); at += length) {
            length = Math.min(bytes.limit() - at, 1 + random.nextInt(40_000));
            for (ByteBuffer part = bytes.slice(at, length); part.hasRemaining(); ) {
                builder.add(part, Instant.EPOCH);
            }
            if (random.nextInt(4) == 0) {
                builder.flushPartial();
            }
        }
        builder.finish();

        assertThat(lines).allMatch(line -> line.bytes().length <= LineBuilder.MAX_PIECE_BYTES);
        assertThat(lines.stream()
                        .map(line -> line.text() + (line.end() == LogEntry.Break.NEWLINE ? "\n" : ""))
                        .collect(joining()))
                .isEqualTo(text);
    }
}
