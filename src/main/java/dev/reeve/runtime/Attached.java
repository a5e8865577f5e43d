package dev.reeve.runtime;

import java.io.InputStream;
import java.io.OutputStream;
import java.util.function.Consumer;

/**
 * Whoever is at the other end of a command's streams.
 *
 * @param controls is given the means to steer the command, once it runs
 */
public record Attached(InputStream in, OutputStream out, OutputStream err, Consumer<Controls> controls) {
    public interface Controls {
        /** Sends SIGINT to its process group. */
        void interrupt();

        void resize(Invocation.Size size);
    }
}
