package dev.reeve.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** A command that a test started. Its output can be read while it runs. */
public interface CommandRun {
    /** Waits for the command to end. */
    int exitCode();

    /** Returns its standard output so far. */
    byte[] bytes();

    String err();

    default CommandRun exits(int expected) {
        assertThat(exitCode()).as(() -> this + " exit code\n" + err() + out()).isEqualTo(expected);
        return this;
    }

    default String out() {
        return new String(bytes(), UTF_8);
    }

    default JsonNode json() {
        return Json.read(out(), JsonNode.class);
    }

    /** Parses the complete lines of output so far. */
    default List<JsonNode> jsonLines() {
        String text = out();
        return text.substring(0, text.lastIndexOf('\n') + 1)
                .lines()
                .map(line -> Json.read(line, JsonNode.class))
                .toList();
    }
}
