package dev.reeve.base.linux;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.Optional;

/** Takes over the socket that systemd opened for this process, as {@code sd_listen_fds} does. */
public final class SocketActivation {
    private static final int FIRST_DESCRIPTOR = 3;

    private SocketActivation() {}

    /** Returns the socket, or empty if systemd passed none. Call it only once. */
    public static Optional<ServerSocketChannel> takeListener() throws IOException {
        if (!Long.toString(ProcessHandle.current().pid()).equals(System.getenv("LISTEN_PID"))) {
            return Optional.empty();
        }
        if ("1".equals(System.getenv("LISTEN_FDS"))) {
            // Java can inherit a channel only from standard input, which it duplicates.
            try (Descriptor given = new Descriptor(FIRST_DESCRIPTOR)) {
                Libc.call("dup2", given.number(), 0);
            }
            if (System.inheritedChannel() instanceof ServerSocketChannel listener
                    && listener.getLocalAddress() instanceof InetSocketAddress) {
                return Optional.of(listener);
            }
        }
        throw new IOException("its socket unit must have one ListenStream, with a TCP port, and Accept=no");
    }
}
