package dev.reeve.api.logs;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.reeve.core.lifecycle.InstanceId;
import java.time.Instant;

/** A line of an instance's output, or a gap in it. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
public sealed interface LogEntry {
    InstanceId source();

    Instant time();

    enum Channel {
        STDOUT,
        STDERR
    }

    /**
     * A line without its newline, or a piece of a long or slow one.
     *
     * @param continued whether an earlier piece began this line
     */
    @SuppressWarnings("ArrayRecordComponent") // bytes need not be text, and lines are never compared
    @JsonTypeName("Line")
    record Line(InstanceId source, Instant time, Channel channel, byte[] bytes, boolean continued, Break end)
            implements LogEntry {
        public String text() {
            return new String(bytes, UTF_8);
        }
    }

    /** What ended a line. */
    enum Break {
        NEWLINE,
        /** The output ended without a newline. */
        END,
        /** More of the line may follow. */
        PIECE
    }

    /** Bytes that the reader will not see. {@code unwritten} is true if they could not be written to disk. */
    @JsonTypeName("Gap")
    record Gap(InstanceId source, Instant time, long bytes, boolean unwritten) implements LogEntry {
        public String describe() {
            return unwritten
                    ? bytes + " bytes of output were lost here: the log could not be written"
                    : "missed " + bytes + " bytes of output, which were rotated away before they were read";
        }
    }
}
