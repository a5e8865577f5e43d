package dev.reeve.base.http;

import dev.reeve.base.http.ConnectionException.Kind;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.linux.Threads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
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
import org.jspecify.annotations.Nullable;

/** Starts TLS with the authorities and client certificates that apply to each host, and explains a failure. */
final class TlsHandshakes implements TlsSocketStrategy, AutoCloseable {
    /** The key of the request's {@link RemoteFile} in its context. */
    static final String REMOTE = "reeve.remote";

    private static final String FAILURE = "reeve.handshake-failure";
    private static final String CERTIFICATE_REQUESTED = "reeve.certificate-requested";
    private static final TlsConfig CONFIG =
            TlsConfig.custom().setHandshakeTimeout(Timeout.ofSeconds(15)).build();

    /** {@code host} is {@code HOST:PORT}. */
    private record Peer(String host, boolean withRegistrysCertificate) {}

    private final DownloadEnvironment environment;
    private final @Nullable RegistryTls registry;
    private final DownloadListener listener;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Peer, SSLContext> contexts = new HashMap<>();
    private final Set<Certificate> shared = new HashSet<>();
    private final List<Socket> proxySockets = new CopyOnWriteArrayList<>();
    private @Nullable CertsDirectories registrysDirectories;

    TlsHandshakes(DownloadEnvironment environment, @Nullable RegistryTls registry, DownloadListener listener) {
        this.environment = environment;
        this.registry = registry;
        this.listener = listener;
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
     * The client reports only its failure with a host's last address, and an earlier handshake's tells more. TLS 1.3
     * refuses a client certificate only after the handshake, and the connection may be reset before the alert is read.
     */
    static IOException mostSpecific(IOException last, RemoteFile remote, HttpContext context) {
        if (context.getAttribute(FAILURE) instanceof IOException earlier) {
            return earlier;
        }
        if (last instanceof SocketException && Boolean.TRUE.equals(context.getAttribute(CERTIFICATE_REQUESTED))) {
            return wantsCertificate(remote.host(), last);
        }
        return last instanceof SSLHandshakeException ? explain(last, remote.host()) : last;
    }

    private SSLSocket handshake(Socket socket, String host, int port, HttpContext context) throws IOException {
        RemoteFile remote = (RemoteFile) context.getAttribute(REMOTE);
        boolean isProxy = !(remote.host().equalsIgnoreCase(host) && remote.port() == port);
        if (isProxy) {
            proxySockets.add(socket);
        }
        String address = (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
        SSLContext tls = context(new Peer(address, !isProxy && remote.withCertificate()));
        try {
            // BUILTIN has the JDK check the host's name during the handshake, so no second check is needed.
            return new DefaultClientTlsStrategy(tls, HostnameVerificationPolicy.BUILTIN, NoopHostnameVerifier.INSTANCE)
                    .upgrade(socket, host, port, CONFIG, context);
        } catch (IOException failure) {
            ConnectionException explained = explain(failure, (isProxy ? "the proxy " : "") + address);
            throw isProxy && explained.kind() != Kind.UNREACHABLE
                    ? new PermanentFailureException(Errno.reason(explained))
                    : explained;
        }
    }

    /** With TLS inside TLS, the client closes the two layers and not the socket below them. */
    @Override
    public void close() {
        proxySockets.forEach(Closer::closeQuietly);
    }

    /** Reading a few hundred certificates is too much work for a carrier thread. */
    private SSLContext context(Peer peer) throws IOException {
        try {
            lock.lockInterruptibly();
            try {
                SSLContext context = contexts.get(peer);
                if (context == null) {
                    context = Threads.onPlatform("certificates", () -> load(peer));
                    contexts.put(peer, context);
                }
                return context;
            } finally {
                lock.unlock();
            }
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    private SSLContext load(Peer peer) throws IOException {
        try {
            if (shared.isEmpty()) {
                loadShared();
            }
            Set<Certificate> authorities = new HashSet<>(shared);
            KeyManager[] keys = {};
            if (registry != null && registrysDirectories != null) {
                boolean isRegistry =
                        List.of(registry.host(), registry.host() + ":443").contains(peer.host());
                CertsDirectories own =
                        isRegistry ? registrysDirectories : CertsDirectories.of(peer.host(), environment, listener);
                authorities.addAll(isRegistry ? List.of() : own.authorities());
                keys = (own.files().isEmpty() && peer.withRegistrysCertificate() ? registrysDirectories : own)
                        .clientCertificates();
            }
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(keys, CertificateAuthorities.trusting(authorities), null);
            return context;
        } catch (GeneralSecurityException unusable) {
            throw new PermanentFailureException("cannot load the certificates: " + unusable.getMessage());
        }
    }

    private void loadShared() throws IOException, GeneralSecurityException {
        Set<Certificate> all = CertificateAuthorities.general(environment, listener);
        if (registry != null) {
            registrysDirectories = CertsDirectories.of(registry.host(), environment, listener);
            all.addAll(registrysDirectories.authorities());
            Path file = registry.caFile();
            try {
                all.addAll(file == null ? List.of() : CertificateAuthorities.read(MountGuard.check(file)));
            } catch (IOException | CertificateException unusable) {
                throw new PermanentFailureException("cannot use the ca_file " + file + ": " + unusable.getMessage());
            }
        }
        shared.addAll(all);
    }

    private static ConnectionException wantsCertificate(String peer, IOException failure) {
        return new ConnectionException(
                Kind.CLIENT_CERTIFICATE, peer + " wants a client certificate that it trusts", failure);
    }

    private static ConnectionException explain(IOException failure, String peer) {
        List<Throwable> causes = Stream.<Throwable>iterate(failure, Objects::nonNull, Throwable::getCause)
                .toList();
        String words = String.valueOf(failure.getMessage());
        String certificate = "the certificate of " + peer;
        if (causes.stream().anyMatch(CertPathBuilderException.class::isInstance)) {
            return new ConnectionException(Kind.UNTRUSTED, certificate + " is not from a trusted authority", failure);
        }
        if (causes.stream()
                .anyMatch(cause -> cause instanceof CertificateExpiredException
                        || cause instanceof CertificateNotYetValidException)) {
            return new ConnectionException(
                    Kind.REJECTED,
                    certificate + " has expired or is not yet valid; check this machine's clock too",
                    failure);
        }
        if (causes.stream().anyMatch(CertificateException.class::isInstance)) {
            return new ConnectionException(
                    Kind.REJECTED,
                    certificate + " is not valid: " + causes.getLast().getMessage(),
                    failure);
        }
        // The JDK has no exception of its own for this.
        if (words.matches("(?i).*unrecognized (SSL message|record version).*")) {
            return new ConnectionException(Kind.NOT_TLS, peer + " does not speak TLS", failure);
        }
        if (words.matches(".*alert: (bad_certificate|certificate_\\w+|unknown_ca).*")) {
            return wantsCertificate(peer, failure);
        }
        boolean refused = failure instanceof SSLException && causes.size() == 1;
        return new ConnectionException(
                refused ? Kind.REJECTED : Kind.UNREACHABLE,
                "the TLS handshake with " + peer
                        + (failure instanceof SocketTimeoutException ? " timed out" : " failed: " + words),
                failure);
    }
}
