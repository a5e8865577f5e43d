package dev.reeve.api;

import dev.reeve.base.value.Signal;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.function.Consumer;

/**
 * The client's end of a command's streams.
 *
 * @param controls receives the command's controls once it runs
 */
public record SessionClient(InputStream in, OutputStream out, OutputStream err, Consumer<Controls> controls) {
    /** A client that discards stderr and sends no signals. */
    public static SessionClient of(InputStream in, OutputStream out) {
        return new SessionClient(in, out, OutputStream.nullOutputStream(), _ -> {});
    }

    public interface Controls {
        /** Sends SIGINT to its process group. */
        void interrupt();

        /** Sends a signal to its main process. After a terminating signal, the command has its grace period to exit. */
        void signal(Signal signal);

        /** False if it runs on a node of an earlier release, where {@link #signal} hangs up instead. */
        default boolean takesSignals() {
            return true;
        }

        void resize(Invocation.Size size);
    }
}
