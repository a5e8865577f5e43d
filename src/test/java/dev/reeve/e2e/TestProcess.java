package dev.reeve.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.ProcessId;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import tools.jackson.databind.JsonNode;

/** A command that a test started. Its output goes to files, so it never blocks on a pipe. */
public final class TestProcess {
    private static final Duration TIMEOUT = Duration.ofMinutes(29);

    private final List<String> command;
    private final Process process;
    private final Path out;
    private final Path err;

    TestProcess(List<String> command, Path directory, Map<String, String> environment, Path outputDirectory) {
        this.command = command;
        try {
            out = Files.createTempFile(outputDirectory, "out", "");
            err = Files.createTempFile(outputDirectory, "err", "");
            ProcessBuilder builder = new ProcessBuilder(command)
                    .directory(directory.toFile())
                    .redirectOutput(out.toFile())
                    .redirectError(err.toFile());
            builder.environment().clear();
            builder.environment().putAll(environment);
            process = builder.start();
            process.getOutputStream().close();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public int exitCode() {
        return process.onExit()
                .orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .join()
                .exitValue();
    }

    /** Waits for it to exit, with any code. */
    TestProcess awaitExit() {
        exitCode();
        return this;
    }

    public TestProcess exits(int expected) {
        assertThat(exitCode())
                .as(() -> command + " exit code\n" + err() + out())
                .isEqualTo(expected);
        return this;
    }

    public byte[] bytes() {
        return TestFiles.bytes(out);
    }

    public String out() {
        return new String(bytes(), UTF_8);
    }

    public String err() {
        return new String(TestFiles.bytes(err), UTF_8);
    }

    public JsonNode json() {
        return Json.read(out(), JsonNode.class);
    }

    /** Parses the complete lines of output so far. */
    public List<JsonNode> jsonLines() {
        String text = out();
        return text.substring(0, text.lastIndexOf('\n') + 1)
                .lines()
                .map(line -> Json.read(line, JsonNode.class))
                .toList();
    }

    int pid() {
        return (int) process.pid();
    }

    ProcessId id() {
        return ProcessId.of(pid()).orElseThrow();
    }

    boolean isAlive() {
        return process.isAlive();
    }

    void kill() {
        process.destroyForcibly().onExit().join();
    }
}
