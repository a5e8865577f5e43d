package dev.reeve.base.http;

import dev.reeve.base.http.ConnectionException.Kind;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.ProxyUrl;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.apache.hc.client5.http.ConnectTimeoutException;
import org.apache.hc.core5.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** Explains why a {@link ConnectionPool} could not reach a server, and whether to try again. */
final class ConnectionFailures {
    private ConnectionFailures() {}

    static IOException unreachable(IOException failure, @Nullable ProxyUrl proxy) {
        String text = String.valueOf(failure.getMessage()).replaceFirst("^(Connect to .* failed: )?(SOCKS ?: )?", "");
        boolean timedOut = failure instanceof ConnectTimeoutException;
        String why = timedOut ? "the connection timed out" : Errno.reason(new IOException(text));
        return proxy == null
                ? new ConnectionException(Kind.UNREACHABLE, why, failure)
                : new IOException("cannot connect through the proxy " + proxy.address() + ": " + why, failure);
    }

    /** Omits the proxy's error page, which may quote the password. Tinyproxy refuses a login with 401. */
    static IOException refusedBy(ProxyUrl proxy, int status) {
        String who = "the proxy " + proxy.address();
        if (status == HttpStatus.SC_PROXY_AUTHENTICATION_REQUIRED || status == HttpStatus.SC_UNAUTHORIZED) {
            String example = proxy.scheme() + "://USER:PASSWORD@" + proxy.address();
            String why =
                    proxy.hasLogin() ? " refuses the user and password" : " requires a login; write it as " + example;
            return new PermanentFailureException(who + why + " (status " + status + ")");
        }
        String message = who + " did not connect to it (status " + status + "); to go around the proxy, use NO_PROXY";
        return status >= HttpStatus.SC_SERVER_ERROR ? new IOException(message) : new PermanentFailureException(message);
    }

    static ConnectionException wantsCertificate(String peer, IOException failure) {
        return new ConnectionException(
                Kind.CLIENT_CERTIFICATE, peer + " requires a client certificate that it trusts", failure);
    }

    static ConnectionException ofHandshake(IOException failure, String peer) {
        List<Throwable> causes = Stream.<Throwable>iterate(failure, Objects::nonNull, Throwable::getCause)
                .toList();
        Predicate<Class<?>> causedBy = type -> causes.stream().anyMatch(type::isInstance);
        String message = String.valueOf(failure.getMessage());
        String certificate = "the certificate of " + peer;
        if (causedBy.test(CertPathBuilderException.class)) {
            return new ConnectionException(Kind.UNTRUSTED, certificate + " is not from a trusted authority", failure);
        }
        if (causedBy.test(CertificateException.class)) {
            String defect = causedBy.test(CertificateExpiredException.class)
                            || causedBy.test(CertificateNotYetValidException.class)
                    ? " has expired or is not yet valid; check this machine's clock too"
                    : " is not valid: " + causes.getLast().getMessage();
            return new ConnectionException(Kind.REJECTED, certificate + defect, failure);
        }
        // The JDK has no specific exception for this.
        if (message.matches("(?i).*unrecognized (SSL message|record version).*")) {
            return new ConnectionException(Kind.NOT_TLS, peer + " does not speak TLS", failure);
        }
        if (message.matches(".*alert: (bad_certificate|certificate_\\w+|unknown_ca).*")) {
            return wantsCertificate(peer, failure);
        }
        boolean refused = failure instanceof SSLException && causes.size() == 1;
        String outcome = failure instanceof SocketTimeoutException ? " timed out" : " failed: " + message;
        Kind kind = refused ? Kind.REJECTED : Kind.UNREACHABLE;
        return new ConnectionException(kind, "the TLS handshake with " + peer + outcome, failure);
    }
}
