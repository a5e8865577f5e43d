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

/** Finds this machine's IP addresses. */
public final class LocalAddresses {
    private static final int ANY_PORT = 9;

    private LocalAddresses() {}

    /** Returns the externally reachable addresses, omitting loopback, link-local and Reeve's bridges. */
    public static List<String> ofHost() throws SocketException {
        return NetworkInterface.networkInterfaces()
                .filter(device -> !device.getName().matches("rv[0-9a-f]{6}.*"))
                .flatMap(NetworkInterface::inetAddresses)
                .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
                .map(LocalAddresses::withoutZone)
                .distinct()
                .toList();
    }

    /** Returns the source address for traffic to a host, if the host has an address and a route. It sends nothing. */
    public static Optional<String> sourceAddressFor(String host) {
        try (DatagramSocket socket = new DatagramSocket()) {
            socket.connect(new InetSocketAddress(InetAddress.getByName(host), ANY_PORT));
            return Optional.of(withoutZone(socket.getLocalAddress()));
        } catch (IOException | UncheckedIOException noRoute) {
            return Optional.empty();
        }
    }

    public static String withoutZone(InetAddress address) {
        return address.getHostAddress().replaceFirst("%.*", "");
    }
}
