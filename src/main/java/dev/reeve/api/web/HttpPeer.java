package dev.reeve.api.web;

import dev.reeve.base.linux.LocalAddresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.attribute.UserPrincipal;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Optional;
import jdk.net.ExtendedSocketOptions;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;

/** The client at the other end of a server's connection. */
public record HttpPeer(Connection connection) {
    /** The client's user, as the kernel reports it. Only for a Unix socket. */
    public UserPrincipal unixUser() throws IOException {
        SocketChannel channel = (SocketChannel) endPoint().getTransport();
        return channel.getOption(ExtendedSocketOptions.SO_PEERCRED).user();
    }

    /** The client has proved that it holds this certificate's key. The certificate itself has not been verified. */
    public Optional<X509Certificate> certificate() {
        return Optional.ofNullable(endPoint().getSslSessionData())
                .map(EndPoint.SslSessionData::peerCertificates)
                .flatMap(chain -> Arrays.stream(chain).findFirst());
    }

    public String address() {
        return host(endPoint().getRemoteSocketAddress());
    }

    /** The local address at which the client reached this server. */
    public String localAddress() {
        return host(endPoint().getLocalSocketAddress());
    }

    EndPoint endPoint() {
        return connection.getEndPoint();
    }

    private static String host(SocketAddress address) {
        return address instanceof InetSocketAddress known
                ? LocalAddresses.withoutZone(known.getAddress())
                : "127.0.0.1";
    }
}
