package dev.reeve.host.image;

import dev.reeve.base.download.AuthChallenge;
import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.download.Downloader;
import dev.reeve.base.download.HttpStatusException;
import dev.reeve.base.download.RegistryTls;
import dev.reeve.base.download.RemoteFile;
import dev.reeve.base.download.UnauthorizedException;
import dev.reeve.base.http.ConnectionException;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.AgentSettings;
import dev.reeve.manifest.ImageSettings;
import dev.reeve.manifest.spec.ImageReference;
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
final class RegistryClient implements BlobSource, AutoCloseable {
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
        T send(RemoteFile remote) throws IOException, InterruptedException;
    }

    private final String host;
    private final String name;
    private final boolean insecure;
    private final RegistryCredentials logins;
    private final DownloadEnvironment environment;
    private final Downloader downloader;
    private final RegistryAuth auth;

    /** By origin: the registry's own, and anonymous ones for the registries that it redirects to. */
    private final Map<String, String> authorizations = new ConcurrentHashMap<>();

    private volatile @Nullable RemoteFile root;
    private volatile RegistryCredentials.@Nullable Login login;

    RegistryClient(
            String host, String name, AgentSettings settings, RegistryCredentials logins, DownloadListener listener) {
        ImageSettings.Registry registry = settings.images().of(host);
        this.host = host;
        this.name = name;
        this.insecure = registry.insecure();
        this.logins = logins;
        this.environment = DownloadEnvironment.ofAgent(settings.proxy()).forCaller(logins.environment());
        this.downloader = new Downloader(
                environment,
                new RegistryTls(host, registry.caFile()),
                new Downloader.Advice(
                        "its manifest says",
                        "a login in " + loginFile(),
                        "the login in " + loginFile(),
                        _ -> login != null),
                listener);
        this.auth = new RegistryAuth(downloader, name);
    }

    /** The API's root. Plain HTTP is tried only for this machine itself, or a registry that the settings name. */
    private RemoteFile root() throws IOException, InterruptedException {
        RemoteFile known = root;
        if (known == null) {
            RemoteFile plain = remote("http://" + host + "/v2/");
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
            Downloader.PingResult result = downloader.ping(remote("http://" + host + "/v2/"));
            return Optional.of(result.status()).filter(_ -> !result.source().isHttps());
        } catch (IOException notSo) {
            return Optional.empty();
        }
    }

    /** Fails at once if nothing answers, where a request would try for a while. */
    void ping() throws IOException, InterruptedException {
        try {
            downloader.ping(root());
        } catch (IOException failure) {
            throw explained(failure);
        }
    }

    /** Asks by HEAD, which Docker Hub does not count as a pull. Empty where only {@link #manifest} can tell. */
    Optional<String> digest(String version) throws IOException, InterruptedException {
        try {
            return send("/manifests/" + version, remote -> downloader.digest(remote.with("Accept", MANIFEST_TYPES)))
                    .filter(ImageReference.DIGEST.asMatchPredicate());
        } catch (UnauthorizedException getTellsWhy) {
            return Optional.empty();
        }
    }

    /** By tag or digest. */
    Downloader.Answer manifest(String version) throws IOException, InterruptedException {
        Request<Downloader.Answer> request = remote -> downloader.small(remote.with("Accept", MANIFEST_TYPES), "");
        try {
            return get("/manifests/" + version, request);
        } catch (IOException failure) {
            if (MAY_NEED_LOGIN.contains(HttpStatusException.statusOf(failure))
                    && authorizations.isEmpty()
                    && logInAtRoot()) {
                return get("/manifests/" + version, request);
            }
            throw failure;
        }
    }

    /** Some registries hide a private repository from anonymous clients, and challenge only at the API's root. */
    private boolean logInAtRoot() throws IOException, InterruptedException {
        Downloader.PingResult result = downloader.ping(root());
        if (result.status() != HttpURLConnection.HTTP_UNAUTHORIZED || !isOwn(result.source())) {
            return false;
        }
        // The scope there is a placeholder, if there is one.
        List<AuthChallenge> challenges = result.challenges().stream()
                .map(challenge -> new AuthChallenge(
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
            downloader.resume(remote, Blob.brief(blob.digest()), part, new ByteSize(Math.max(0, blob.size())));
            return true;
        });
    }

    private <T> T get(String path, Request<T> request) throws IOException, InterruptedException {
        try {
            return send(path, request);
        } catch (UnauthorizedException denied) {
            throw denial(denied);
        }
    }

    private <T> T send(String path, Request<T> request) throws IOException, InterruptedException {
        RemoteFile remote = remote(root().url() + name + path);
        for (int challenges = 0; ; challenges++) {
            String used = authorizations.get(remote.origin());
            try {
                return request.send(used == null ? remote : remote.with(RemoteFile.AUTHORIZATION, used));
            } catch (UnauthorizedException denied) {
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
    private boolean logIn(List<AuthChallenge> challenges, RemoteFile challenger, @Nullable String used)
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
        } catch (UnauthorizedException denied) {
            throw denial(denied);
        }
        next.ifPresent(value -> authorizations.put(challenger.origin(), value));
        return next.filter(value -> !value.equals(used)).isPresent();
    }

    private boolean isOwn(RemoteFile remote) throws IOException, InterruptedException {
        return remote.origin().equals(root().origin());
    }

    private IOException denial(UnauthorizedException denied) {
        RegistryCredentials.Login known = login;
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
        String directory = "/etc/docker/certs.d/" + host;
        boolean mayBePlain = !insecure && !root().isLoopback() && !host.equals(ImageReference.HUB);
        String allow = "speaks plain HTTP; to allow that, put `images: {registries: {'" + host
                + "': {insecure: true}}}` in agent.yaml and run `reeve agent stop`, which leaves services running";
        String advice = switch (kind) {
            case null -> "";
            case UNTRUSTED ->
                "; add its authority to this machine's, or as " + directory + "/ca.crt, or as ca_file in agent.yaml";
            case CLIENT_CERTIFICATE -> "; put one in " + directory + " as client.cert and client.key";
            case NOT_TLS -> mayBePlain ? "; it probably " + allow : "";
            case UNREACHABLE, REJECTED ->
                mayBePlain && plainStatus().filter(REGISTRY_STATUSES::contains).isPresent()
                        ? "; the registry " + allow
                        : "";
        };
        return advice.isEmpty() ? failure : new IOException(Errno.explain(failure) + advice, failure);
    }

    private RemoteFile remote(String url) throws IOException {
        try {
            return new RemoteFile(new URI(url), Map.of(), insecure, true, null);
        } catch (URISyntaxException malformed) {
            throw new IOException(Values.quote(url) + " is not a URL", malformed);
        }
    }

    @Override
    public void close() {
        downloader.close();
    }
}
