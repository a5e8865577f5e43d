package dev.reeve.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.download.Downloads;
import dev.reeve.download.Remote;
import dev.reeve.download.Unauthorized;
import dev.reeve.download.Watcher;
import dev.reeve.linux.Errno;
import dev.reeve.manifest.ImageSettings;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** One repository at one registry or mirror. It logs in when it is asked to, and again when its token has run out. */
final class Repository implements Origin {
    private static final String MANIFEST_TYPES = String.join(
            ", ",
            "application/vnd.oci.image.index.v1+json",
            "application/vnd.oci.image.manifest.v1+json",
            "application/vnd.docker.distribution.manifest.list.v2+json",
            "application/vnd.docker.distribution.manifest.v2+json");
    private static final Pattern PARAMETER = Pattern.compile("(\\w+)=(?:\"([^\"]*)\"|([^,\\s]*))");
    private static final Downloads.Advice ADVICE =
            new Downloads.Advice("its manifest says", "a login in Docker's config.json");
    private static final int MAX_LOGINS = 3;

    private interface Request<T> {
        T send(Remote remote) throws IOException, InterruptedException;
    }

    private final String host;
    private final String name;
    private final boolean insecure;
    private final Logins logins;
    private final Downloads downloads;
    private final String base;
    private volatile @Nullable String authorization;

    Repository(String host, String name, Settings settings, Logins logins, Watcher watcher)
            throws IOException, InterruptedException {
        ImageSettings.Registry registry = settings.images().of(host);
        this.host = host;
        this.name = name;
        this.insecure = registry.insecure();
        this.logins = logins;
        this.downloads = new Downloads(settings.proxy(), registry.caFile(), ADVICE, watcher);
        this.base = (speaksPlainHttp() ? "http://" : "https://")
                + (host.equals(ImageReference.HUB) ? "registry-1.docker.io" : host) + "/v2/";
    }

    /** Only this machine itself, or a registry that the settings name, is asked. A server of HTTPS answers 400. */
    private boolean speaksPlainHttp() throws IOException, InterruptedException {
        Remote plain = remote("http://" + host + "/v2/");
        try {
            return (insecure || plain.isLoopback()) && downloads.knock(plain) != HttpURLConnection.HTTP_BAD_REQUEST;
        } catch (IOException notSo) {
            return false;
        }
    }

    /** Fails at once if nothing answers, where a request would try for a while. */
    void knock() throws IOException, InterruptedException {
        downloads.knock(remote(base));
    }

    /** By tag or digest. */
    Downloads.Answer manifest(String version) throws IOException, InterruptedException {
        return send("/manifests/" + version, remote -> downloads.small(remote.with("Accept", MANIFEST_TYPES), ""));
    }

    @Override
    public byte[] manifest(Blob blob) throws IOException, InterruptedException {
        return manifest(blob.digest()).body().orElse(new byte[0]);
    }

    @Override
    public void fetch(Blob blob, Path part) throws IOException, InterruptedException {
        send("/blobs/" + blob.digest(), remote -> {
            downloads.resume(remote, Blob.brief(blob.digest()), part, new ByteSize(Math.max(0, blob.size())));
            return true;
        });
    }

    private <T> T send(String path, Request<T> request) throws IOException, InterruptedException {
        Remote remote = remote(base + name + path);
        for (int tries = 0; ; tries++) {
            String used = authorization;
            try {
                return request.send(used == null ? remote : remote.with(Remote.AUTHORIZATION, used));
            } catch (Unauthorized denied) {
                String next = tries == MAX_LOGINS || denied.isFromElsewhere() ? used : logIn(denied.challenge());
                if (next == null || next.equals(used)) {
                    throw denial();
                }
                authorization = next;
            }
        }
    }

    private IOException denial() throws IOException, InterruptedException {
        String file = logins.file().map(Path::toString).orElse("Docker's config.json");
        return new IOException(host
                + logins.of(host)
                        .map(login -> " refuses it to " + Values.quote(login.user())
                                + "; check the name, and the login in " + file)
                        .orElse(" has no such image, or wants a login; check the name, or add one to " + file));
    }

    private @Nullable String logIn(String challenge) throws IOException, InterruptedException {
        Optional<Logins.Login> login = logins.of(host);
        if (!Values.fold(challenge).startsWith("bearer")) {
            return login.map(Logins.Login::basic).orElse(null);
        }
        Map<String, String> offered = new HashMap<>();
        PARAMETER
                .matcher(challenge)
                .results()
                .forEach(found ->
                        offered.put(Values.fold(found.group(1)), requireNonNullElse(found.group(2), found.group(3))));
        String realm = offered.getOrDefault("realm", "");
        String query = "service=" + encode(offered.getOrDefault("service", "")) + "&scope="
                + encode(offered.getOrDefault("scope", "repository:" + name + ":pull"));
        Remote request = remote(realm + (realm.contains("?") ? "&" : "?") + query);
        if (login.isPresent() && login.get().user().equals(Logins.TOKEN_USER)) {
            String form = query + "&grant_type=refresh_token&client_id=reeve&refresh_token="
                    + encode(login.get().secret());
            request = new Remote(remote(realm).url(), Map.of(), insecure, form);
        } else if (login.isPresent()) {
            request = request.with(Remote.AUTHORIZATION, login.get().basic());
        }
        try {
            JsonNode answer = ImageManifest.parse(downloads.small(request));
            String token =
                    (answer.hasNonNull("token") ? answer.path("token") : answer.path("access_token")).asString("");
            return token.matches("[!-~]+") ? "Bearer " + token : null;
        } catch (Unauthorized denied) {
            return null;
        } catch (IOException failure) {
            throw new IOException(
                    "cannot log in: " + Errno.explain(failure)
                            + (login.isPresent() ? "; the login may have expired" : ""),
                    failure);
        }
    }

    private Remote remote(String url) throws IOException {
        try {
            return new Remote(new URI(url), Map.of(), insecure, null);
        } catch (URISyntaxException malformed) {
            throw new IOException(Values.quote(url) + " is not a URL", malformed);
        }
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8);
    }
}
