package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.ErrorResponse;
import dev.reeve.api.web.ExchangeHandler;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.api.web.JettyServers;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.SystemdNotifier;
import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Optional;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.io.ManagedSelector;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.SslConnectionFactory;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;

/** Jetty behind TLS, with limits on what an unauthenticated client can use. Each request gets a virtual thread. */
final class HttpsServer {
    private static final int MAX_THREADS = 16; // they only do TLS handshakes, reads and writes
    private static final int MAX_HEAD_BYTES = 8 << 10;
    private static final int BACKLOG = 1024;

    /** For one read or write of a request that is under way. */
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(30);

    private final org.eclipse.jetty.server.Server jetty;
    private final ServerConnector connector;
    private final SslContextFactory.Server tls = new SslContextFactory.Server();
    private @Nullable Object certificate;

    HttpsServer(@Nullable String bind, int port, PreAuthLimiter limiter, ServerRoutes routes) {
        jetty = JettyServers.server("https", MAX_THREADS);
        HttpConfiguration http = JettyServers.http();
        http.setRequestHeaderSize(MAX_HEAD_BYTES);
        SslConnectionFactory secure = new SslConnectionFactory(tls, HttpVersion.HTTP_1_1.asString());
        secure.setEnsureSecureRequestCustomizer(false); // it would refuse a client that uses another host name
        HttpConnectionFactory plain = new HttpConnectionFactory(http);
        plain.addEventListener(limiter);
        connector = new ServerConnector(jetty, 0, 1, secure, plain);
        connector.setHost(bind);
        connector.setPort(port);
        connector.setAcceptQueueSize(BACKLOG);
        connector.setIdleTimeout(IDLE_TIMEOUT.toMillis());
        jetty.addConnector(connector);
        jetty.setErrorHandler((_, response, callback) -> {
            ErrorResponse error =
                    new ErrorResponse(ErrorCode.BAD_REQUEST, HttpStatus.getMessage(response.getStatus()) + ".");
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, HttpExchange.JSON);
            response.write(true, UTF_8.encode(Json.write(error) + "\n"), callback);
            return true;
        });
        jetty.setHandler(new ExchangeHandler(Thread::startVirtualThread, exchange -> {
            try {
                routes.serve(exchange);
            } finally {
                limiter.enter(exchange.peer().connection()); // its next request must authenticate again
            }
        }));
    }

    static SSLContext contextOf(KeyStore identity) throws IOException {
        try {
            KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
            keys.init(identity, new char[0]);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(keys.getKeyManagers(), new TrustManager[] {new AcceptAnyClient()}, null);
            return context;
        } catch (GeneralSecurityException unusable) {
            throw new IOException("cannot use its certificate: " + unusable.getMessage(), unusable);
        }
    }

    /** Listens on an inherited socket. Commands find a server by its port, so the port must match. */
    void listenOn(ServerSocketChannel listener) throws IOException {
        int port = listener.socket().getLocalPort();
        if (port != connector.getPort()) {
            throw new IOException("it was given a socket on port " + port + "; run it with --port " + port);
        }
        connector.open(listener);
    }

    /** Each ping of systemd's watchdog passes through the thread that accepts and reads, and then the pool. */
    void pingEvery(Duration pause) {
        ManagedSelector selector = connector.getSelectorManager().getBean(ManagedSelector.class);
        selector.submit(_ -> jetty.getThreadPool().execute(() -> {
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
            Optional<String> holder = ServerControl.holderOf(connector.getPort(), connector.getHost());
            String address = requireNonNullElse(connector.getHost(), "") + ":" + connector.getPort();
            String reason = requireNonNullElse(failure.getCause(), failure).getMessage();
            throw new IOException(holder.orElse("cannot listen on " + address + ": " + reason), failure);
        }
    }

    /** Uses the certificate for new connections, if it has changed. */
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

    /** TLS proves that a client holds its certificate's key. Each route verifies the certificate itself. */
    private static final class AcceptAnyClient implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String kind) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String kind) throws CertificateException {
            throw new CertificateException("only clients are accepted");
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
