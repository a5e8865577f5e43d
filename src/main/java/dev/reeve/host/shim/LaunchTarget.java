package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.linux.Directories;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Optional;

/** The command that a shim was asked to start. An intermediate program writes its error log in {@code handover}. */
public record LaunchTarget(String program, String workingDir, Optional<Path> handover, FailureClassifier classifier) {
    /** The name of the error log in the handover directory. */
    public static final String ERROR_LOG = "complaint";

    private static final int MAX_LOG_BYTES = 1000;

    /** Combines the failed step and errno in a shim's report with the error log. */
    public LaunchFailure failure(KeyValueText report) {
        String log = handover.map(LaunchTarget::readLog).orElse("");
        return new LaunchFailure(report.text("step"), (int) report.number("errno"), log, program, workingDir);
    }

    public void removeHandover() throws IOException {
        if (handover.isPresent()) {
            Directories.removeFlat(handover.get());
        }
    }

    /** Joins the log's lines, without their prefixes and control characters. */
    private static String readLog(Path directory) {
        try (InputStream file = new FileInputStream(directory.resolve(ERROR_LOG).toFile())) {
            return new String(file.readNBytes(MAX_LOG_BYTES), UTF_8)
                    .lines()
                    .map(line ->
                            line.replaceFirst("^(\\d{4}-\\S+Z|reeve): ", "").replaceAll("\\p{Cc}", "?"))
                    .filter(line -> !line.isBlank())
                    .collect(joining("; "));
        } catch (IOException missing) {
            return "";
        }
    }
}
