package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Signal;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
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
    static void launch(DaemonFiles files, Path shim, List<String> command, Map<String, String> environment)
            throws IOException, InterruptedException {
        long logStart = Files.exists(files.log()) ? Files.size(files.log()) : 0;
        String timeout = Long.toString(DaemonControl.START_TIMEOUT.toMillis());
        List<String> arguments =
                new ArrayList<>(List.of(shim.toString(), "daemon", files.log().toString(), timeout));
        arguments.addAll(command);
        Process parent = HostProgram.start(arguments, environment);
        parent.getOutputStream().close();
        List<String> lines = parent.inputReader(UTF_8).readAllLines();
        String outcome;
        if (lines.isEmpty()) {
            outcome = parent.errorReader(UTF_8).readAllAsString().strip().replaceFirst("^error: ", "");
        } else if (lines.size() > 1) {
            outcome = lines.get(1);
        } else if (parent.waitFor() == TIMED_OUT) {
            // The pipe was still open a moment ago, and only the daemon holds it, so the PID is still the daemon's.
            Optional<ProcessId> daemon =
                    ProcessId.of(Integer.parseInt(lines.getFirst().substring("pid ".length())));
            if (daemon.isPresent()) {
                daemon.get().signal(Signal.KILL.number());
            }
            outcome = timedOut(files.log(), logStart);
        } else {
            outcome = "it exited." + excerpt(files.log(), logStart);
        }
        if (!outcome.equals(DaemonProcess.READY)) {
            throw DaemonFailure.of("The " + files.name() + " did not start: " + outcome);
        }
    }

    static String timedOut(Path log, long start) throws IOException {
        return "it was not ready within " + Durations.format(DaemonControl.START_TIMEOUT) + "." + excerpt(log, start);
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
