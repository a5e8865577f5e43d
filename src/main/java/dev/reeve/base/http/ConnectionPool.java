package dev.reeve.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.value.ProxyUrl;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.apache.hc.client5.http.ConnectTimeoutException;
import org.apache.hc.client5.http.auth.UsernamePasswordCredentials;
import org.apache.hc.client5.http.classic.methods.HttpUriRequestBase;
import org.apache.hc.client5.http.config.ConnectionConfig;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.ChainElement;
import org.apache.hc.client5.http.impl.DefaultHttpRequestRetryStrategy;
import org.apache.hc.client5.http.impl.auth.BasicScheme;
import org.apache.hc.client5.http.impl.auth.CredentialsProviderBuilder;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.client5.http.impl.io.ManagedHttpClientConnectionFactory;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.hc.client5.http.io.HttpClientConnectionManager;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.HttpRequest;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.http.HttpStatus;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.io.SocketConfig;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.io.CloseMode;
import org.apache.hc.core5.net.URIAuthority;
import org.apache.hc.core5.util.TimeValue;
import org.apache.hc.core5.util.Timeout;
import org.jspecify.annotations.Nullable;

/** Sends requests to any host, directly or through one proxy, and reuses connections. It starts no thread. */
public final class ConnectionPool implements AutoCloseable {
    /** For each of a host's addresses. */
    private static final Timeout CONNECT_TIMEOUT = Timeout.ofSeconds(10);

    private static final Timeout READ_TIMEOUT = Timeout.ofSeconds(30);
    private static final int MAX_HEADER_BYTES = 64 << 10;
    private static final int MAX_HEADERS = 256;
    private static final int BUFFER_BYTES = 64 << 10;

    /** Set in a request's context once it has a connection. If it is unset, the response is the proxy's reply to CONNECT. */
    private static final String CONNECTED = "reeve.connected";

    private final @Nullable ProxyUrl proxy;
    private final @Nullable HttpHost httpProxy;
    private final AddressResolver resolver;
    private final TlsHandshakes tls = new TlsHandshakes();
    private final CloseableHttpClient client;

    public ConnectionPool(@Nullable ProxyUrl proxy) {
        this.proxy = proxy;
        this.httpProxy =
                proxy == null || proxy.isSocks() ? null : new HttpHost(proxy.scheme(), proxy.host(), proxy.port());
        this.resolver = new AddressResolver(proxy != null && proxy.isSocks());
        this.client = HttpClients.custom()
                .setConnectionManager(connections())
                .setProxy(httpProxy)
                .setUserAgent("reeve")
                .setDefaultRequestConfig(
                        RequestConfig.custom().setProtocolUpgradeEnabled(false).build())
                .setTargetAuthenticationStrategy((_, _, _) -> List.of())
                .setRetryStrategy(new StaleConnectionRetry())
                .addExecInterceptorAfter(ChainElement.CONNECT.name(), CONNECTED, (request, scope, chain) -> {
                    scope.clientContext.setAttribute(CONNECTED, true);
                    return chain.proceed(request, scope);
                })
                .disableRedirectHandling()
                .disableContentCompression()
                .disableCookieManagement()
                .disableConnectionState()
                .build();
    }

    private HttpClientConnectionManager connections() {
        SocketConfig.Builder sockets = SocketConfig.custom().setSoTimeout(READ_TIMEOUT);
        if (proxy != null && proxy.isSocks()) {
            sockets.setSocksProxyAddress(InetSocketAddress.createUnresolved(proxy.host(), proxy.port()));
        }
        return PoolingHttpClientConnectionManagerBuilder.create()
                .setDnsResolver(resolver)
                .setTlsSocketStrategy(tls)
                .setDefaultSocketConfig(sockets.build())
                .setDefaultConnectionConfig(ConnectionConfig.custom()
                        .setConnectTimeout(CONNECT_TIMEOUT)
                        .setSocketTimeout(READ_TIMEOUT)
                        .build())
                .setConnectionFactory(ManagedHttpClientConnectionFactory.builder()
                        .http1Config(Http1Config.custom()
                                .setMaxLineLength(MAX_HEADER_BYTES)
                                .setMaxHeaderCount(MAX_HEADERS)
                                .setBufferSize(BUFFER_BYTES)
                                .build())
                        .build())
                .build();
    }

    /** The connection is reused if the response's body is read to its end. */
    public ClientResponse send(ClientRequest request, TlsContexts certificates) throws IOException {
        try {
            return execute(request, certificates);
        } catch (IllegalArgumentException unusable) {
            throw new PermanentFailureException("it leads to a URL that cannot be requested");
        } catch (CancellationException interrupted) {
            throw new IOException("the request was cancelled", interrupted);
        } catch (UnknownHostException unknown) {
            throw new IOException(
                    proxy == null ? "unknown host" : "unknown host, the proxy " + proxy.address(), unknown);
        } catch (ConnectException | ConnectTimeoutException | NoRouteToHostException failure) {
            throw ConnectionFailures.unreachable(failure, proxy);
        } catch (SocketException failure) {
            throw proxy != null && proxy.isSocks() ? ConnectionFailures.unreachable(failure, proxy) : failure;
        }
    }

    private ClientResponse execute(ClientRequest request, TlsContexts certificates) throws IOException {
        HttpOrigin origin = HttpOrigin.of(request.url());
        HttpUriRequestBase message = new HttpUriRequestBase(request.method(), request.url());
        message.setScheme(origin.isHttps() ? "https" : "http");
        message.setAuthority(new URIAuthority(origin.host(), origin.statedPort()));
        request.headers().forEach(message::setHeader);
        if (request.body() != null) {
            message.setEntity(new ByteArrayEntity(request.body().getBytes(UTF_8), null));
        }
        HttpClientContext context = newContext();
        TlsHandshakes.prepare(context, origin, certificates);
        ClassicHttpResponse response;
        try {
            response = proxy != null && proxy.isSocks()
                    ? SocksLogin.during(proxy, () -> client.executeOpen(null, message, context))
                    : client.executeOpen(null, message, context);
        } catch (IOException failure) {
            throw TlsHandshakes.mostSpecific(failure, origin.host(), context);
        }
        if (context.getEndpointDetails() != null
                && context.getEndpointDetails().getRemoteAddress() instanceof InetSocketAddress address) {
            resolver.prefer(address);
        }
        if (proxy != null
                && (context.getAttribute(CONNECTED) == null
                        || response.getCode() == HttpStatus.SC_PROXY_AUTHENTICATION_REQUIRED)) {
            message.cancel();
            throw ConnectionFailures.refusedBy(proxy, response.getCode());
        }
        // Closing the library's response would read the rest of the body, so the request is cancelled instead.
        HttpEntity body = response.getEntity();
        return body == null
                ? new ClientResponse(response, 0, InputStream.nullInputStream(), message::cancel)
                : new ClientResponse(response, body.getContentLength(), body.getContent(), message::cancel);
    }

    private HttpClientContext newContext() {
        HttpClientContext context = HttpClientContext.create();
        if (proxy != null && httpProxy != null && proxy.hasLogin()) {
            // Sent preemptively, as Go and curl do, because some proxies refuse without a challenge.
            UsernamePasswordCredentials login = new UsernamePasswordCredentials(
                    proxy.user(), proxy.password().toCharArray());
            BasicScheme basic = new BasicScheme();
            basic.initPreemptive(login);
            context.resetAuthExchange(httpProxy, basic);
            context.setCredentialsProvider(
                    CredentialsProviderBuilder.create().add(httpProxy, login).build());
        }
        return context;
    }

    @Override
    public void close() {
        client.close(CloseMode.IMMEDIATE);
        tls.close();
    }

    /** Repeats a request once if the server had closed the connection. All other retries are up to the caller. */
    private static final class StaleConnectionRetry extends DefaultHttpRequestRetryStrategy {
        StaleConnectionRetry() {
            super(1, TimeValue.ZERO_MILLISECONDS);
        }

        @Override
        public boolean retryRequest(HttpRequest request, IOException failure, int count, HttpContext context) {
            return context.getAttribute(CONNECTED) != null && super.retryRequest(request, failure, count, context);
        }

        @Override
        public boolean retryRequest(HttpResponse response, int count, HttpContext context) {
            return false;
        }
    }
}
