package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;

/** Supports long Unix socket paths. An address is limited to 107 bytes, so longer paths go through {@code /proc}. */
public final class UnixSockets {
    private static final int MAX_ADDRESS_BYTES = 100;

    /** An action on a socket address. The address is valid only during the call. */
    public interface Use<T> {
        T apply(Path address) throws IOException;
    }

    private UnixSockets() {}

    public static SocketChannel connect(Path socket) throws IOException {
        return withAddress(socket, address -> SocketChannel.open(UnixDomainSocketAddress.of(address)));
    }

    public static <T> T withAddress(Path socket, Use<T> use) throws IOException {
        if (socket.toString().getBytes(UTF_8).length <= MAX_ADDRESS_BYTES) {
            return use.apply(socket);
        }
        try (Descriptor directory = Descriptor.openPath(requireNonNull(socket.getParent()))) {
            return use.apply(directory.path().resolve(socket.getFileName()));
        }
    }
}
