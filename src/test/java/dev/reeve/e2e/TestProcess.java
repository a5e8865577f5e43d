package dev.reeve.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.CommandRun;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A command that a test started. Its output goes to files, so it never blocks on a pipe. */
public final class TestProcess implements CommandRun {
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

    @Override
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

    @Override
    public TestProcess exits(int expected) {
        CommandRun.super.exits(expected);
        return this;
    }

    @Override
    public byte[] bytes() {
        return TestFiles.bytes(out);
    }

    @Override
    public String err() {
        return new String(TestFiles.bytes(err), UTF_8);
    }

    @Override
    public String toString() {
        return command.toString();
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
