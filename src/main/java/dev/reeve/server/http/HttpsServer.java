package dev.reeve.server.http;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.web.JettyServers;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.linux.SystemdNotifier;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.ManagedSelector;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.SslConnectionFactory;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;

/** Jetty behind TLS, with a bound on all that a stranger can take. Each request gets a virtual thread. */
final class HttpsServer {
    private static final int MAX_THREADS = 16; // they only shake hands, read and write
    private static final int MAX_HEAD_BYTES = 8 << 10;
    private static final int BACKLOG = 1024;

    /** For one read or write of a request that is under way. */
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(30);

    private final org.eclipse.jetty.server.Server jetty;
    private final ServerConnector connector;
    private final SslContextFactory.Server tls = new SslContextFactory.Server();
    private final PreAuthLimiter limiter = new PreAuthLimiter();
    private @Nullable Object certificate;

    HttpsServer(@Nullable String bind, int port, ServerRoutes routes) {
        jetty = JettyServers.server("https", MAX_THREADS);
        HttpConfiguration http = JettyServers.http();
        http.setRequestHeaderSize(MAX_HEAD_BYTES);
        SslConnectionFactory secure = new SslConnectionFactory(tls, HttpVersion.HTTP_1_1.asString());
        secure.setEnsureSecureRequestCustomizer(false); // that would refuse a caller who knows it by another name
        HttpConnectionFactory plain = new HttpConnectionFactory(http);
        plain.addEventListener(limiter);
        connector = new ServerConnector(jetty, 0, 1, secure, plain);
        connector.setHost(bind);
        connector.setPort(port);
        connector.setAcceptQueueSize(BACKLOG);
        connector.setIdleTimeout(IDLE_TIMEOUT.toMillis());
        jetty.addConnector(connector);
        jetty.setErrorHandler((_, response, callback) -> {
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, Call.JSON);
            response.write(
                    true,
                    ByteBuffer.wrap(
                            Call.refusal(ErrorCode.BAD_REQUEST, HttpStatus.getMessage(response.getStatus()) + ".")),
                    callback);
            return true;
        });
        jetty.setHandler(new Handler.Abstract.NonBlocking() {
            @Override
            public boolean handle(Request request, Response response, Callback callback) {
                Connection connection = request.getConnectionMetaData().getConnection();
                request.addIdleTimeoutListener(_ -> false); // an answer may take long to begin
                Thread.startVirtualThread(() -> routes.serve(
                        new Call(request, response, () -> limiter.leave(connection)),
                        Callback.from(() -> limiter.enter(connection), callback)));
                return true;
            }
        });
    }

    static SSLContext contextOf(KeyStore identity) throws IOException {
        try {
            KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
            keys.init(identity, new char[0]);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(keys.getKeyManagers(), new TrustManager[] {new AnyCaller()}, null);
            return context;
        } catch (GeneralSecurityException unusable) {
            throw new IOException("cannot use its certificate: " + unusable.getMessage(), unusable);
        }
    }

    /** A socket to use in place of one of its own. Commands find a server by its port, so that must be the same. */
    void take(ServerSocketChannel listener) throws IOException {
        int port = listener.socket().getLocalPort();
        if (port != connector.getPort()) {
            throw new IOException("it was given a socket on port " + port + "; run it with --port " + port);
        }
        connector.open(listener);
    }

    /** Each ping of systemd's watchdog passes through the thread that accepts and reads, and then the pool. */
    void pingEvery(Duration pause) {
        connector
                .getSelectorManager()
                .getBean(ManagedSelector.class)
                .submit(_ -> jetty.getThreadPool().execute(() -> {
                    SystemdNotifier.ping();
                    connector.getScheduler().schedule(() -> pingEvery(pause), pause);
                }));
    }

    void listen(SSLContext context) throws IOException {
        tls.setSslContext(context);
        tls.setIncludeProtocols("TLSv1.3", "TLSv1.2");
        tls.setRenegotiationAllowed(false);
        tls.setWantClientAuth(true);
        try {
            jetty.start();
        } catch (Exception failure) {
            throw new IOException(
                    ServerControl.holderOf(connector.getPort(), connector.getHost())
                            .orElseGet(() -> "cannot listen on " + requireNonNullElse(connector.getHost(), "") + ":"
                                    + connector.getPort() + ": "
                                    + requireNonNullElse(failure.getCause(), failure)
                                            .getMessage()),
                    failure);
        }
    }

    /** For new connections, if it is another. */
    synchronized void renew(KeyStore identity) throws IOException {
        SSLContext context = contextOf(identity);
        try {
            Object latest = identity.getCertificate("server");
            if (!latest.equals(certificate)) {
                tls.reload(factory -> factory.setSslContext(context));
                certificate = latest;
            }
        } catch (Exception failure) {
            throw new IOException(failure);
        }
    }

    void dropSlowCallers() {
        limiter.dropOverdue();
    }

    /** TLS proves that a caller has its certificate's key. Each route judges whether that certificate is any good. */
    private static final class AnyCaller implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String kind) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String kind) throws CertificateException {
            throw new CertificateException("this is for callers");
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
