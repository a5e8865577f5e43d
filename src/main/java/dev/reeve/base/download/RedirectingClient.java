package dev.reeve.base.download;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.http.ConnectionPool;
import dev.reeve.base.http.PermanentFailureException;
import dev.reeve.base.value.ProxyUrl;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** Sends one request, and follows its redirects. Each step gets its own proxy, and only the credentials meant for it. */
final class RedirectingClient implements AutoCloseable {
    private static final int MAX_REDIRECTS = 10;
    private static final int MAX_PORT = 65_535;
    private static final String FORM = "application/x-www-form-urlencoded; charset=ISO-8859-1";
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    /** Servers send these characters unescaped in {@code Location}, and other clients accept them. */
    private static final Pattern UNESCAPED = Pattern.compile("[ \"<>\\\\^`{|}]");

    /** The last response. {@code source} is the request that it answers, after any redirects. */
    record Result(RemoteFile source, ClientResponse response) implements AutoCloseable {
        List<AuthChallenge> challenges() {
            return AuthChallenge.parse(response.headers("WWW-Authenticate"));
        }

        @Override
        public void close() {
            response.close();
        }
    }

    private final DownloadEnvironment environment;
    private final DownloadCertificates certificates;
    private final Map<Optional<ProxyUrl>, ConnectionPool> pools = new ConcurrentHashMap<>();

    RedirectingClient(DownloadEnvironment environment, DownloadCertificates certificates) {
        this.environment = environment;
        this.certificates = certificates;
    }

    /** Sends a POST instead of {@code method} if the request has a form. */
    Result follow(String method, RemoteFile first) throws IOException {
        RemoteFile remote = first;
        for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
            ClientResponse response = send(method, remote);
            String location = response.header("Location");
            if (!REDIRECTS.contains(response.status()) || location.isEmpty()) {
                return new Result(remote, response);
            }
            response.close();
            RemoteFile next = remote.withUrl(resolve(remote.url(), location));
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
                || !Values.normalize("" + remote.url().getScheme()).matches("https?")
                || remote.port() > MAX_PORT) {
            throw new PermanentFailureException("it leads to something other than HTTP");
        }
        boolean hasSecret = remote.headers().containsKey(RemoteFile.AUTHORIZATION) || remote.form() != null;
        if (hasSecret && !remote.isSecure() && !remote.allowsPlainHttp()) {
            throw new PermanentFailureException("a token is sent only over HTTPS");
        }
        Optional<ProxyUrl> proxy = environment.proxyFor(remote.url());
        ConnectionPool pool = pools.computeIfAbsent(proxy, _ -> new ConnectionPool(proxy.orElse(null)));
        return pool.send(request(method, remote), certificates.forRequest(remote));
    }

    private static ClientRequest request(String method, RemoteFile remote) {
        Map<String, String> headers = new LinkedHashMap<>();
        headers.put("Accept", "*/*");
        headers.put("Accept-Encoding", "identity");
        headers.putAll(remote.headers());
        String form = remote.form();
        ClientRequest request = new ClientRequest(form == null ? method : "POST", remote.url(), headers, null);
        return form == null ? request : request.withBody(FORM, form);
    }

    @Override
    public void close() {
        pools.values().forEach(ConnectionPool::close);
    }
}
