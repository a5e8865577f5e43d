package dev.reeve.base.linux;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.Optional;

/** The socket that systemd has opened for this process, as {@code sd_listen_fds} finds it. */
public final class SocketActivation {
    private static final int FIRST_DESCRIPTOR = 3;

    private SocketActivation() {}

    /** Empty if it was given none. Call it once. */
    public static Optional<ServerSocketChannel> takeListener() throws IOException {
        if (!Long.toString(ProcessHandle.current().pid()).equals(System.getenv("LISTEN_PID"))) {
            return Optional.empty();
        }
        if ("1".equals(System.getenv("LISTEN_FDS"))) {
            // Java takes a channel only from standard input, of which it makes a copy.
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
