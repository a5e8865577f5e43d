package dev.reeve.base.http;

import dev.reeve.base.value.ProxyUrl;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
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
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.HttpRequest;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.http.HttpStatus;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.io.SocketConfig;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.io.CloseMode;
import org.apache.hc.core5.util.TimeValue;
import org.apache.hc.core5.util.Timeout;
import org.jspecify.annotations.Nullable;

/** Apache HttpClient, set up to connect directly or through one proxy. It starts no thread. */
final class HttpTransport implements AutoCloseable {
    /** For each of a host's addresses. */
    private static final Timeout CONNECT_TIMEOUT = Timeout.ofSeconds(10);

    private static final Timeout READ_TIMEOUT = Timeout.ofSeconds(30);
    private static final int MAX_HEADER_BYTES = 64 << 10;
    private static final int MAX_HEADERS = 256;
    private static final int BUFFER_BYTES = 64 << 10;

    /** Set in a request's context once it has a connection. Without it, the answer is the proxy's to CONNECT. */
    private static final String CONNECTED = "reeve.connected";

    private final @Nullable ProxyUrl proxy;
    private final @Nullable HttpHost httpProxy;
    private final AddressResolver resolver;
    private final CloseableHttpClient client;

    HttpTransport(@Nullable ProxyUrl proxy, TlsHandshakes tls) {
        this.proxy = proxy;
        this.httpProxy =
                proxy == null || proxy.isSocks() ? null : new HttpHost(proxy.scheme(), proxy.host(), proxy.port());
        this.resolver = new AddressResolver(proxy != null && proxy.isSocks());
        this.client = HttpClients.custom()
                .setConnectionManager(connections(proxy, resolver, tls))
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

    private static HttpClientConnectionManager connections(
            @Nullable ProxyUrl proxy, AddressResolver resolver, TlsHandshakes tls) {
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

    ClientResponse send(RemoteFile remote, HttpUriRequestBase request) throws IOException {
        HttpClientContext context = HttpClientContext.create();
        context.setAttribute(TlsHandshakes.REMOTE, remote);
        if (proxy != null && httpProxy != null && proxy.hasLogin()) {
            // Sent unasked, as Go and curl do: some proxies refuse without a challenge.
            UsernamePasswordCredentials login = new UsernamePasswordCredentials(
                    proxy.user(), proxy.password().toCharArray());
            BasicScheme basic = new BasicScheme();
            basic.initPreemptive(login);
            context.resetAuthExchange(httpProxy, basic);
            context.setCredentialsProvider(
                    CredentialsProviderBuilder.create().add(httpProxy, login).build());
        }
        ClientResponse response;
        try {
            response = new ClientResponse(
                    remote,
                    request,
                    proxy != null && proxy.isSocks()
                            ? SocksLogin.during(proxy, () -> client.executeOpen(null, request, context))
                            : client.executeOpen(null, request, context));
        } catch (IOException failure) {
            throw TlsHandshakes.mostSpecific(failure, remote, context);
        }
        if (context.getEndpointDetails() != null
                && context.getEndpointDetails().getRemoteAddress() instanceof InetSocketAddress address) {
            resolver.prefer(address);
        }
        if (proxy != null
                && (context.getAttribute(CONNECTED) == null
                        || response.status() == HttpStatus.SC_PROXY_AUTHENTICATION_REQUIRED)) {
            response.close();
            throw refusalBy(proxy, response.status());
        }
        return response;
    }

    /** Without the proxy's page, which may quote the request and so the password. Tinyproxy refuses a login with 401. */
    private static IOException refusalBy(ProxyUrl proxy, int status) {
        String who = "the proxy " + proxy.address();
        if (status == HttpStatus.SC_PROXY_AUTHENTICATION_REQUIRED || status == HttpStatus.SC_UNAUTHORIZED) {
            return new PermanentFailureException(who
                    + (proxy.hasLogin()
                            ? " refuses the user and password"
                            : " wants a login; write it as " + proxy.scheme() + "://USER:PASSWORD@" + proxy.address())
                    + " (status " + status + ")");
        }
        String message = who + " did not connect to it (status " + status + "); to go around the proxy, use NO_PROXY";
        return status >= HttpStatus.SC_SERVER_ERROR ? new IOException(message) : new PermanentFailureException(message);
    }

    @Override
    public void close() {
        client.close(CloseMode.IMMEDIATE);
    }

    /** Repeats a request once if the server had closed the connection. {@link Downloader} makes all other retries. */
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
