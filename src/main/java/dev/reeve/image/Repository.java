package dev.reeve.image;

import dev.reeve.download.Challenge;
import dev.reeve.download.ConnectionException;
import dev.reeve.download.DownloadEnvironment;
import dev.reeve.download.Downloads;
import dev.reeve.download.RegistryTls;
import dev.reeve.download.Remote;
import dev.reeve.download.StatusException;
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
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One repository at one registry or mirror. It logs in when it is asked to, and again when its token has run out. */
final class Repository implements Origin, AutoCloseable {
    private static final String MANIFEST_TYPES = String.join(
            ", ",
            "application/vnd.oci.image.index.v1+json",
            "application/vnd.oci.image.manifest.v1+json",
            "application/vnd.docker.distribution.manifest.list.v2+json",
            "application/vnd.docker.distribution.manifest.v2+json");
    private static final int MAX_CHALLENGES = 4;
    private static final Set<Integer> MAY_NEED_LOGIN =
            Set.of(HttpURLConnection.HTTP_FORBIDDEN, HttpURLConnection.HTTP_NOT_FOUND);
    private static final Set<Integer> REGISTRY_STATUSES =
            Set.of(HttpURLConnection.HTTP_OK, HttpURLConnection.HTTP_UNAUTHORIZED);

    private interface Request<T> {
        T send(Remote remote) throws IOException, InterruptedException;
    }

    private final String host;
    private final String name;
    private final boolean insecure;
    private final Logins logins;
    private final DownloadEnvironment environment;
    private final Downloads downloads;
    private final RegistryAuth auth;

    /** By origin: the registry's own, and anonymous ones for the registries that it redirects to. */
    private final Map<String, String> authorizations = new ConcurrentHashMap<>();

    private volatile @Nullable Remote root;
    private volatile Logins.@Nullable Login login;

    Repository(String host, String name, Settings settings, Logins logins, Watcher watcher) {
        ImageSettings.Registry registry = settings.images().of(host);
        this.host = host;
        this.name = name;
        this.insecure = registry.insecure();
        this.logins = logins;
        this.environment = DownloadEnvironment.ofAgent(settings.proxy()).forCaller(logins.environment());
        this.downloads = new Downloads(
                environment,
                new RegistryTls(host, registry.caFile()),
                new Downloads.Advice(
                        "its manifest says",
                        "a login in " + loginFile(),
                        "the login in " + loginFile(),
                        _ -> login != null),
                watcher);
        this.auth = new RegistryAuth(downloads, name);
    }

    /** The API's root. Plain HTTP is tried only for this machine itself, or a registry that the settings name. */
    private Remote root() throws IOException, InterruptedException {
        Remote known = root;
        if (known == null) {
            Remote plain = remote("http://" + host + "/v2/");
            boolean isPlain = (insecure || plain.isLoopback())
                    && plainStatus().filter(this::isFromPlainServer).isPresent();
            known = isPlain
                    ? plain
                    : remote("https://" + (host.equals(ImageReference.HUB) ? "registry-1.docker.io" : host) + "/v2/");
            root = known;
        }
        return known;
    }

    /** A server of HTTPS answers 400. A server error may be a proxy's, which found port 80 closed. */
    private boolean isFromPlainServer(int status) {
        return status != HttpURLConnection.HTTP_BAD_REQUEST
                && (status < HttpURLConnection.HTTP_INTERNAL_ERROR || host.matches(".*:\\d+"));
    }

    /** Empty if it gives no answer in plain HTTP. The request carries no login. */
    private Optional<Integer> plainStatus() throws InterruptedException {
        try {
            Downloads.PingResult result = downloads.ping(remote("http://" + host + "/v2/"));
            return Optional.of(result.status()).filter(_ -> !result.source().isHttps());
        } catch (IOException notSo) {
            return Optional.empty();
        }
    }

    /** Fails at once if nothing answers, where a request would try for a while. */
    void ping() throws IOException, InterruptedException {
        try {
            downloads.ping(root());
        } catch (IOException failure) {
            throw explained(failure);
        }
    }

    /** Asks by HEAD, which Docker Hub does not count as a pull. Empty where only {@link #manifest} can tell. */
    Optional<String> digest(String version) throws IOException, InterruptedException {
        try {
            return send("/manifests/" + version, remote -> downloads.digest(remote.with("Accept", MANIFEST_TYPES)))
                    .filter(ImageReference.DIGEST.asMatchPredicate());
        } catch (Unauthorized getTellsWhy) {
            return Optional.empty();
        }
    }

    /** By tag or digest. */
    Downloads.Answer manifest(String version) throws IOException, InterruptedException {
        Request<Downloads.Answer> request = remote -> downloads.small(remote.with("Accept", MANIFEST_TYPES), "");
        try {
            return get("/manifests/" + version, request);
        } catch (IOException failure) {
            if (MAY_NEED_LOGIN.contains(StatusException.statusOf(failure))
                    && authorizations.isEmpty()
                    && logInAtRoot()) {
                return get("/manifests/" + version, request);
            }
            throw failure;
        }
    }

    /** Some registries hide a private repository from anonymous clients, and challenge only at the API's root. */
    private boolean logInAtRoot() throws IOException, InterruptedException {
        Downloads.PingResult result = downloads.ping(root());
        if (result.status() != HttpURLConnection.HTTP_UNAUTHORIZED || !isOwn(result.source())) {
            return false;
        }
        // The scope there is a placeholder, if there is one.
        List<Challenge> challenges = result.challenges().stream()
                .map(challenge -> new Challenge(
                        challenge.scheme(),
                        Map.of("realm", challenge.parameter("realm"), "service", challenge.parameter("service"))))
                .toList();
        return logIn(challenges, root(), null);
    }

    @Override
    public byte[] manifest(Blob blob) throws IOException, InterruptedException {
        return manifest(blob.digest()).body().orElse(new byte[0]);
    }

    @Override
    public void fetch(Blob blob, Path part) throws IOException, InterruptedException {
        get("/blobs/" + blob.digest(), remote -> {
            downloads.resume(remote, Blob.brief(blob.digest()), part, new ByteSize(Math.max(0, blob.size())));
            return true;
        });
    }

    private <T> T get(String path, Request<T> request) throws IOException, InterruptedException {
        try {
            return send(path, request);
        } catch (Unauthorized denied) {
            throw denial(denied);
        }
    }

    private <T> T send(String path, Request<T> request) throws IOException, InterruptedException {
        Remote remote = remote(root().url() + name + path);
        for (int challenges = 0; ; challenges++) {
            String used = authorizations.get(remote.origin());
            try {
                return request.send(used == null ? remote : remote.with(Remote.AUTHORIZATION, used));
            } catch (Unauthorized denied) {
                // A gateway redirects to the registry that has the image, which wants a token of its own.
                boolean redirected = !denied.source().origin().equals(remote.origin());
                if (redirected) {
                    remote = root().at(denied.source().url());
                }
                boolean forbidden = used != null
                        && challenges > 0
                        && denied.challenges().stream()
                                .anyMatch(challenge ->
                                        challenge.parameter("error").equals("insufficient_scope"));
                if (challenges == MAX_CHALLENGES
                        || forbidden
                        || !logIn(denied.challenges(), remote, redirected ? null : used)) {
                    throw denied;
                }
            } catch (IOException failure) {
                // It was down when it was asked in plain HTTP, and has come up since.
                if (challenges > 0
                        || !isOwn(remote)
                        || !(insecure || remote.isLoopback())
                        || !ConnectionException.kindOf(failure).equals(Optional.of(ConnectionException.Kind.NOT_TLS))) {
                    throw explained(failure);
                }
                root = null;
                remote = remote(root().url() + name + path);
            }
        }
    }

    /** Returns whether there is now another authorization to try than {@code used}. Only the registry gets the login. */
    private boolean logIn(List<Challenge> challenges, Remote challenger, @Nullable String used)
            throws IOException, InterruptedException {
        String current = authorizations.get(challenger.origin());
        if (current != null && !current.equals(used)) {
            return true;
        }
        if (isOwn(challenger) && login == null) {
            login = logins.of(host, environment).orElse(null);
        }
        Optional<String> next;
        try {
            next = auth.answer(challenges, challenger, Optional.ofNullable(isOwn(challenger) ? login : null));
        } catch (Unauthorized denied) {
            throw denial(denied);
        }
        next.ifPresent(value -> authorizations.put(challenger.origin(), value));
        return next.filter(value -> !value.equals(used)).isPresent();
    }

    private boolean isOwn(Remote remote) throws IOException, InterruptedException {
        return remote.origin().equals(root().origin());
    }

    private IOException denial(Unauthorized denied) {
        Logins.Login known = login;
        return new IOException(host
                + (known != null
                        ? " refuses it to " + Values.quote(known.user()) + denied.serverText()
                                + "; check the name, and the login in "
                        : " has no such image, or wants a login" + denied.serverText()
                                + "; check the name, or add one to ")
                + loginFile());
    }

    private String loginFile() {
        return logins.file().map(Path::toString).orElse("Docker's config.json");
    }

    /** Adds the setting that would fix a failure to connect. */
    private IOException explained(IOException failure) throws IOException, InterruptedException {
        ConnectionException.Kind kind = ConnectionException.kindOf(failure).orElse(null);
        String folder = "/etc/docker/certs.d/" + host;
        boolean mayBePlain = !insecure && !root().isLoopback() && !host.equals(ImageReference.HUB);
        String allow = "speaks plain HTTP; to allow that, put `images: {registries: {'" + host
                + "': {insecure: true}}}` in agent.yaml and run `reeve agent stop`, which leaves services running";
        String advice = switch (kind) {
            case null -> "";
            case UNTRUSTED ->
                "; add its authority to this machine's, or as " + folder + "/ca.crt, or as ca_file in agent.yaml";
            case CLIENT_CERTIFICATE -> "; put one in " + folder + " as client.cert and client.key";
            case NOT_TLS -> mayBePlain ? "; it probably " + allow : "";
            case UNREACHABLE, REJECTED ->
                mayBePlain && plainStatus().filter(REGISTRY_STATUSES::contains).isPresent()
                        ? "; the registry " + allow
                        : "";
        };
        return advice.isEmpty() ? failure : new IOException(Errno.explain(failure) + advice, failure);
    }

    private Remote remote(String url) throws IOException {
        try {
            return new Remote(new URI(url), Map.of(), insecure, true, null);
        } catch (URISyntaxException malformed) {
            throw new IOException(Values.quote(url) + " is not a URL", malformed);
        }
    }

    @Override
    public void close() {
        downloads.close();
    }
}
