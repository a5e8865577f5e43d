package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Signal;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Launches a daemon through the shim's double fork, and waits for it to report readiness on a pipe. */
final class DaemonLauncher {
    private static final int TIMED_OUT = 2;
    private static final int MAX_LOG_EXCERPT_BYTES = 2000;

    private DaemonLauncher() {}

    /** Returns when the daemon is ready. Otherwise throws, and leaves no daemon behind. */
    static void launch(
            DaemonFiles files, Path shim, List<String> command, Map<String, String> environment, Duration timeout)
            throws IOException, InterruptedException {
        long logStart = Files.exists(files.log()) ? Files.size(files.log()) : 0;
        List<String> arguments = new ArrayList<>(
                List.of(shim.toString(), "daemon", files.log().toString(), Long.toString(timeout.toMillis())));
        arguments.addAll(command);
        Process parent = HostProgram.start(arguments, environment);
        parent.getOutputStream().close();
        List<String> lines = new String(parent.getInputStream().readAllBytes(), UTF_8)
                .lines()
                .toList();
        String failure = "The " + files.name() + " did not start: ";
        if (lines.isEmpty()) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    failure
                            + new String(parent.getErrorStream().readAllBytes(), UTF_8)
                                    .strip()
                                    .replaceFirst("^error: ", ""));
        }
        if (lines.size() > 1) {
            if (lines.get(1).equals(DaemonProcess.READY)) {
                return;
            }
            throw new RefusedException(ErrorCode.DAEMON_FAILED, failure + lines.get(1));
        }
        if (parent.waitFor() == TIMED_OUT) {
            // The pipe was still open a moment ago, and only the daemon holds it, so the PID is still the daemon's.
            Optional<ProcessId> daemon =
                    ProcessId.of(Integer.parseInt(lines.getFirst().substring("pid ".length())));
            if (daemon.isPresent()) {
                daemon.get().signal(Signal.KILL.number());
            }
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    failure + "it was not ready within " + Durations.format(timeout) + "."
                            + excerpt(files.log(), logStart));
        }
        throw new RefusedException(ErrorCode.DAEMON_FAILED, failure + "it exited." + excerpt(files.log(), logStart));
    }

    static String excerpt(Path log, long start) throws IOException {
        try (InputStream input = Files.newInputStream(log)) {
            input.skipNBytes(Math.min(start, Files.size(log)));
            String text = new String(input.readNBytes(MAX_LOG_EXCERPT_BYTES), UTF_8).strip();
            return text.isEmpty()
                    ? " It wrote nothing to " + log + "."
                    : " From " + log + ":\n" + text.indent(2).stripTrailing();
        }
    }
}
