package dev.reeve.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.ProxyUrl;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.SocketException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.net.UnknownHostException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.hc.client5.http.ConnectTimeoutException;
import org.apache.hc.client5.http.classic.methods.HttpUriRequestBase;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.net.URIAuthority;
import org.jspecify.annotations.Nullable;

/** Sends one request, and follows its redirects. Each step gets its own proxy, and only the credentials meant for it. */
final class RedirectingClient implements AutoCloseable {
    private static final int MAX_REDIRECTS = 10;
    private static final int MAX_PORT = 65_535;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    /** Servers send these in a {@code Location}, and other clients accept them. */
    private static final Pattern UNESCAPED = Pattern.compile("[ \"<>\\\\^`{|}]");

    private final DownloadEnvironment environment;
    private final TlsHandshakes tls;
    private final Map<Optional<ProxyUrl>, HttpTransport> transports = new ConcurrentHashMap<>();

    RedirectingClient(DownloadEnvironment environment, TlsHandshakes tls) {
        this.environment = environment;
        this.tls = tls;
    }

    /** Posts instead, if it has a form. */
    ClientResponse get(RemoteFile remote) throws IOException {
        return follow("GET", remote);
    }

    ClientResponse head(RemoteFile remote) throws IOException {
        return follow("HEAD", remote);
    }

    private ClientResponse follow(String method, RemoteFile first) throws IOException {
        RemoteFile remote = first;
        for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
            ClientResponse response = send(method, remote);
            String location = response.header("Location");
            if (!REDIRECTS.contains(response.status()) || location.isEmpty()) {
                return response;
            }
            response.close();
            RemoteFile next = remote.at(resolve(remote.url(), location));
            if ((remote.isHttps() && !next.isHttps()) || (first.isSecure() && !next.isSecure())) {
                throw new PermanentFailureException("it redirects to " + next + ", which is not HTTPS");
            }
            remote = next;
        }
        throw new PermanentFailureException("it redirects more than " + MAX_REDIRECTS + " times");
    }

    private static URI resolve(URI base, String location) throws PermanentFailureException {
        String escaped = UNESCAPED
                .matcher(location)
                .replaceAll(found -> URLEncoder.encode(found.group(), UTF_8).replace("+", "%20"));
        try {
            return base.resolve(new URI(escaped.startsWith("?") ? base.getRawPath() + escaped : escaped));
        } catch (URISyntaxException malformed) {
            throw new PermanentFailureException("it redirects to something that is not a URL");
        }
    }

    private ClientResponse send(String method, RemoteFile remote) throws IOException {
        if (remote.host().isEmpty()
                || !Values.fold("" + remote.url().getScheme()).matches("https?")
                || remote.port() > MAX_PORT) {
            throw new PermanentFailureException("it leads to something other than HTTP");
        }
        boolean hasSecret = remote.headers().containsKey(RemoteFile.AUTHORIZATION) || remote.form() != null;
        if (hasSecret && !remote.isSecure() && !remote.vouchedFor()) {
            throw new PermanentFailureException("a token is sent only over HTTPS");
        }
        Optional<ProxyUrl> choice = environment.proxyFor(remote.url());
        ProxyUrl proxy = choice.orElse(null);
        try {
            HttpTransport transport = transports.computeIfAbsent(choice, _ -> new HttpTransport(proxy, tls));
            return transport.send(remote, request(method, remote));
        } catch (IllegalArgumentException unusable) {
            throw new PermanentFailureException("it leads to a URL that cannot be requested");
        } catch (CancellationException interrupted) {
            throw new IOException("the request was cancelled", interrupted);
        } catch (UnknownHostException unknown) {
            throw new IOException(
                    proxy == null ? "unknown host" : "unknown host, the proxy " + proxy.address(), unknown);
        } catch (ConnectException | ConnectTimeoutException | NoRouteToHostException failure) {
            throw unreachable(failure, proxy);
        } catch (SocketException failure) {
            throw proxy != null && proxy.isSocks() ? unreachable(failure, proxy) : failure;
        }
    }

    private static HttpUriRequestBase request(String method, RemoteFile remote) {
        String form = remote.form();
        HttpUriRequestBase request = new HttpUriRequestBase(form == null ? method : "POST", remote.url());
        request.setScheme(remote.isHttps() ? "https" : "http");
        request.setAuthority(new URIAuthority(remote.host(), remote.statedPort()));
        request.setHeader("Accept", "*/*");
        request.setHeader("Accept-Encoding", "identity");
        remote.headers().forEach(request::setHeader);
        if (form != null) {
            request.setEntity(new ByteArrayEntity(form.getBytes(UTF_8), ContentType.APPLICATION_FORM_URLENCODED));
        }
        return request;
    }

    private static IOException unreachable(IOException failure, @Nullable ProxyUrl proxy) {
        String why = failure instanceof ConnectTimeoutException
                ? "the connection timed out"
                : Errno.reason(new IOException(String.valueOf(failure.getMessage())
                        .replaceFirst("^(Connect to .* failed: )?(SOCKS ?: )?", "")));
        return proxy == null
                ? new ConnectionException(ConnectionException.Kind.UNREACHABLE, why, failure)
                : new IOException("cannot connect through the proxy " + proxy.address() + ": " + why, failure);
    }

    @Override
    public void close() {
        transports.values().forEach(HttpTransport::close);
        tls.close();
    }
}
