package dev.reeve.base.http;

import dev.reeve.base.http.ConnectionException.Kind;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Port;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLSocket;
import org.apache.hc.client5.http.config.TlsConfig;
import org.apache.hc.client5.http.ssl.DefaultClientTlsStrategy;
import org.apache.hc.client5.http.ssl.HostnameVerificationPolicy;
import org.apache.hc.client5.http.ssl.NoopHostnameVerifier;
import org.apache.hc.client5.http.ssl.TlsSocketStrategy;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.io.Closer;
import org.apache.hc.core5.util.Timeout;

/** Performs the TLS handshakes of a {@link ConnectionPool}, with servers and with an HTTPS proxy. */
final class TlsHandshakes implements TlsSocketStrategy, AutoCloseable {
    private static final String TARGET = "reeve.target";
    private static final String FAILURE = "reeve.handshake-failure";
    private static final String CERTIFICATE_REQUESTED = "reeve.certificate-requested";
    private static final TlsConfig CONFIG =
            TlsConfig.custom().setHandshakeTimeout(Timeout.ofSeconds(15)).build();

    private record Target(HttpOrigin origin, TlsContexts certificates) {}

    private final List<Socket> proxySockets = new CopyOnWriteArrayList<>();

    /** Call before each request. */
    static void prepare(HttpContext context, HttpOrigin origin, TlsContexts certificates) {
        context.setAttribute(TARGET, new Target(origin, certificates));
    }

    @Override
    public SSLSocket upgrade(Socket socket, String host, int port, Object attachment, HttpContext context)
            throws IOException {
        try {
            SSLSocket secure = handshake(socket, host, port, context);
            context.removeAttribute(FAILURE);
            // A server lists its signature algorithms only when it asks for a client certificate.
            context.setAttribute(
                    CERTIFICATE_REQUESTED,
                    secure.getSession() instanceof ExtendedSSLSession session
                            && session.getPeerSupportedSignatureAlgorithms().length > 0);
            return secure;
        } catch (IOException failure) {
            context.setAttribute(FAILURE, failure);
            throw failure;
        }
    }

    /**
     * HttpClient reports only the failure of a host's last address, but an earlier failed handshake is more useful. TLS 1.3
     * refuses a client certificate only after the handshake, and the connection may be reset before the alert is read.
     */
    static IOException mostSpecific(IOException last, String host, HttpContext context) {
        if (context.getAttribute(FAILURE) instanceof IOException earlier) {
            return earlier;
        }
        if (last instanceof SocketException && Boolean.TRUE.equals(context.getAttribute(CERTIFICATE_REQUESTED))) {
            return ConnectionFailures.wantsCertificate(host, last);
        }
        return last instanceof SSLHandshakeException ? ConnectionFailures.ofHandshake(last, host) : last;
    }

    private SSLSocket handshake(Socket socket, String host, int port, HttpContext context) throws IOException {
        Target target = (Target) context.getAttribute(TARGET);
        boolean isProxy = !(target.origin().host().equalsIgnoreCase(host)
                && target.origin().port() == port);
        if (isProxy) {
            proxySockets.add(socket);
        }
        String address = Port.bracketed(host) + ":" + port;
        SSLContext tls = target.certificates().forPeer(address, isProxy);
        try {
            // BUILTIN has the JDK check the host's name during the handshake, so no second check is needed.
            return new DefaultClientTlsStrategy(tls, HostnameVerificationPolicy.BUILTIN, NoopHostnameVerifier.INSTANCE)
                    .upgrade(socket, host, port, CONFIG, context);
        } catch (IOException failure) {
            ConnectionException explained =
                    ConnectionFailures.ofHandshake(failure, (isProxy ? "the proxy " : "") + address);
            throw isProxy && explained.kind() != Kind.UNREACHABLE
                    ? new PermanentFailureException(Errno.reason(explained))
                    : explained;
        }
    }

    /** With TLS inside TLS, HttpClient closes the two layers but not the socket under them. */
    @Override
    public void close() {
        proxySockets.forEach(Closer::closeQuietly);
    }
}
