package dev.reeve.base.linux;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.List;
import java.util.Optional;

/** This machine's own addresses. */
public final class LocalAddresses {
    private static final int ANY_PORT = 9;

    private LocalAddresses() {}

    /** Those at which another machine may reach it: no loopback or link-local one, and none of Reeve's own bridges. */
    public static List<String> ofHost() throws SocketException {
        return NetworkInterface.networkInterfaces()
                .filter(device -> !device.getName().matches("rv[0-9a-f]{6}.*"))
                .flatMap(NetworkInterface::inetAddresses)
                .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
                .map(LocalAddresses::plain)
                .distinct()
                .toList();
    }

    /** The one from which it would reach a host, if that has an address and a route. Nothing is sent. */
    public static Optional<String> towards(String host) {
        try (DatagramSocket socket = new DatagramSocket()) {
            socket.connect(new InetSocketAddress(InetAddress.getByName(host), ANY_PORT));
            return Optional.of(plain(socket.getLocalAddress()));
        } catch (IOException | UncheckedIOException noWay) {
            return Optional.empty();
        }
    }

    /** Without a zone. */
    public static String plain(InetAddress address) {
        return address.getHostAddress().replaceFirst("%.*", "");
    }
}
