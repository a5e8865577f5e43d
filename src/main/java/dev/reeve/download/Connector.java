package dev.reeve.download;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Set;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Opens one request, and follows its redirects. */
record Connector(@Nullable Endpoint proxy, @Nullable SSLSocketFactory tls) {
    private static final int MAX_REDIRECTS = 10;
    private static final int TIMEOUT_MILLIS = 30_000;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    HttpURLConnection open(Remote first) throws IOException {
        Remote remote = first;
        for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
            HttpURLConnection connection = connect(remote);
            int status = connection.getResponseCode();
            String location = connection.getHeaderField("Location");
            if (!REDIRECTS.contains(status) || location == null) {
                return connection;
            }
            connection.disconnect();
            try {
                remote = remote.at(remote.url().resolve(new URI(location)));
            } catch (URISyntaxException malformed) {
                throw new Refusal("it redirects to something that is not a URL");
            }
            boolean wasHttps = "https".equalsIgnoreCase(first.url().getScheme());
            if ((wasHttps && !"https".equalsIgnoreCase(remote.url().getScheme()))
                    || (first.isSecure() && !remote.isSecure())) {
                throw new Refusal("it redirects to " + remote + ", which is not HTTPS");
            }
        }
        throw new Refusal("it redirects more than " + MAX_REDIRECTS + " times");
    }

    private HttpURLConnection connect(Remote remote) throws IOException {
        if (remote.url().getHost() == null
                || !Values.fold("" + remote.url().getScheme()).matches("https?")
                || remote.url().getPort() > 65_535) {
            throw new Refusal("it leads to something other than HTTP");
        }
        boolean confides = remote.headers().containsKey(Remote.AUTHORIZATION) || remote.form() != null;
        if (confides && !remote.isSecure() && !remote.vouchedFor()) {
            throw new Refusal("a token is sent only over HTTPS");
        }
        Proxy via = proxy == null || remote.isLoopback()
                ? Proxy.NO_PROXY
                : new Proxy(Proxy.Type.HTTP, new InetSocketAddress(proxy.host(), proxy.port()));
        HttpURLConnection connection = (HttpURLConnection) remote.url().toURL().openConnection(via);
        if (tls != null && connection instanceof HttpsURLConnection secure) {
            secure.setSSLSocketFactory(tls);
        }
        connection.setInstanceFollowRedirects(false);
        connection.setConnectTimeout(TIMEOUT_MILLIS);
        connection.setReadTimeout(TIMEOUT_MILLIS);
        connection.setRequestProperty("User-Agent", "reeve");
        connection.setRequestProperty("Accept", "*/*");
        remote.headers().forEach(connection::setRequestProperty);
        if (remote.form() != null) {
            connection.setDoOutput(true);
            connection.getOutputStream().write(remote.form().getBytes(UTF_8));
        }
        return connection;
    }
}
