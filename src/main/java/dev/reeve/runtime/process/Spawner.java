package dev.reeve.runtime.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.linux.HostProgram;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One small process that forks the shims. A fork of it costs a tenth of what starting a program from a JVM does. */
final class Spawner {
    /** Each shim writes its instance's name over this argument, for {@code ps} to show. */
    private static final String NAME_SPACE = " ".repeat(200);

    private final Path shim;
    private final ReentrantLock turn = new ReentrantLock(true);
    private @Nullable Process process;

    Spawner(Path shim) {
        this.shim = shim;
    }

    /** Returns once the new shim listens. After a failure there may still be one, so look for it. */
    void spawn(ShimRequest request) throws IOException {
        turn.lock();
        try {
            if (process == null || !process.isAlive()) {
                discard();
                process = HostProgram.start(List.of(shim.toString(), "spawn", NAME_SPACE), Map.of());
            }
            request.sendTo(process);
            if (process.getInputStream().read() < 0) {
                throw new IOException(new String(process.getErrorStream().readAllBytes(), UTF_8).strip());
            }
        } catch (IOException failure) {
            discard();
            throw failure;
        } finally {
            turn.unlock();
        }
    }

    /** It exits when its input closes. */
    private void discard() throws IOException {
        Process old = process;
        process = null;
        if (old != null) {
            try (InputStream _ = old.getInputStream();
                    InputStream _ = old.getErrorStream()) {
                old.getOutputStream().close();
            }
        }
    }
}
