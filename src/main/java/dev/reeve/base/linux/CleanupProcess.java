package dev.reeve.base.linux;

import dev.reeve.base.concurrent.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A child process that runs clean-up steps when it is closed, or when this process is killed. */
public final class CleanupProcess implements AutoCloseable {
    private static final Duration HEARTBEAT = Duration.ofSeconds(1);

    private final Process process;

    private CleanupProcess(Path shim, long silenceMillis, List<String> steps) throws IOException {
        List<String> command = new ArrayList<>(List.of(shim.toString(), "guard", Long.toString(silenceMillis)));
        command.addAll(steps);
        process = HostProgram.start(command, Map.of());
        try (InputStream ready = process.getInputStream()) {
            if (ready.read() < 0) {
                throw new IOException(shim + " exited immediately");
            }
        } catch (IOException failure) {
            close();
            throw failure;
        }
    }

    /** Starts a process whose clean-up removes the file. */
    public static CleanupProcess removing(Path shim, Path file) throws IOException {
        return new CleanupProcess(shim, -1, List.of("remove", file.toString()));
    }

    /** The clean-up writes each text to its file. It also runs if this process hangs for {@code silence}. */
    public static CleanupProcess writing(Path shim, Map<Path, String> texts, Duration silence) throws IOException {
        List<String> steps = new ArrayList<>();
        texts.forEach((file, text) -> steps.addAll(List.of("write", file.toString(), text)));
        CleanupProcess guard = new CleanupProcess(shim, silence.toMillis(), steps);
        Threads.platform("guard").start(guard::sendHeartbeats);
        return guard;
    }

    private void sendHeartbeats() {
        try {
            OutputStream input = process.getOutputStream();
            while (!process.waitFor(HEARTBEAT)) {
                input.write('\n');
                input.flush();
            }
        } catch (IOException | InterruptedException closed) {
            // The child runs its clean-up steps now.
        }
    }

    /** Triggers the clean-up and waits for the process to exit, so that no step can run later. */
    @Override
    public void close() {
        try (InputStream _ = process.getErrorStream()) {
            process.getOutputStream().close();
        } catch (IOException endedAlready) {
            // The process has already exited.
        }
        process.onExit().join();
    }
}
