package dev.reeve.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogLevel;
import dev.reeve.api.logs.ParsedLine;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A log entry with its level and fields parsed. */
public record LogRecord(
        Instant time,

        @JsonPropertyDescription("web, or web#2 for a later replica.")
        String source,

        String project,
        String service,
        int replica,

        @JsonPropertyDescription("stdout, stderr, or reeve for a notice about missing output.")
        String stream,

        LogLevel level,
        String message,

        @JsonPropertyDescription("The line without its newline.")
        String raw,

        Map<String, @Nullable Object> fields,

        @JsonPropertyDescription("More of the line may follow in the next record of this source and stream.")
        boolean partial,

        @JsonPropertyDescription("The exact bytes, only where they are not UTF-8.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable
        String rawBase64,

        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Long missedBytes) {

    private static final String OWN_STREAM = "reeve";

    public static LogRecord of(LogEntry entry) {
        InstanceId id = entry.source();
        return switch (entry) {
            case LogEntry.Line line -> {
                String text = line.text();
                ParsedLine parsed = ParsedLine.of(text);
                String exact = Arrays.equals(text.getBytes(UTF_8), line.bytes())
                        ? null
                        : Base64.getEncoder().encodeToString(line.bytes());
                yield new LogRecord(
                        line.time(),
                        label(id),
                        id.project(),
                        id.name(),
                        id.replica(),
                        Values.name(line.channel()),
                        parsed.level(),
                        parsed.message(),
                        text,
                        parsed.fields(),
                        line.end() == LogEntry.Break.PIECE,
                        exact,
                        null);
            }
            case LogEntry.Gap gap ->
                new LogRecord(
                        gap.time(),
                        label(id),
                        id.project(),
                        id.name(),
                        id.replica(),
                        OWN_STREAM,
                        LogLevel.WARN,
                        gap.describe(),
                        "",
                        Map.of(),
                        false,
                        null,
                        gap.bytes());
        };
    }

    /** A notice that some of a project's logs cannot be read. It belongs to no service. */
    public static LogRecord notice(String project, String message) {
        return new LogRecord(
                Instant.now(), "", project, "", 1, OWN_STREAM, LogLevel.WARN, message, "", Map.of(), false, null, null);
    }

    /** How an instance is named to users within its project. */
    public static String label(InstanceId id) {
        return id.replica() == 1 ? id.name() : id.name() + "#" + id.replica();
    }
}
