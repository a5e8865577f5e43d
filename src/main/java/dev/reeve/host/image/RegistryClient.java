package dev.reeve.host.image;

import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;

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
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.settings.ImageSettings;
import dev.reeve.manifest.spec.ImageReference;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A client for one repository of a registry or mirror. It logs in when challenged, and when its token expires. */
final class RegistryClient implements BlobSource, AutoCloseable {
    private static final String MANIFEST_TYPES = String.join(
            ", ",
            "application/vnd.oci.image.index.v1+json",
            "application/vnd.oci.image.manifest.v1+json",
            "application/vnd.docker.distribution.manifest.list.v2+json",
            "application/vnd.docker.distribution.manifest.v2+json");
    private static final int MAX_CHALLENGES = 4;
    private static final Set<Integer> MAY_NEED_LOGIN = Set.of(HTTP_FORBIDDEN, HTTP_NOT_FOUND);
    private static final Set<Integer> REGISTRY_STATUSES = Set.of(HTTP_OK, HTTP_UNAUTHORIZED);

    private interface Request<T> {
        T send(RemoteFile remote) throws IOException, InterruptedException;
    }

    private final String host;
    private final String name;
    private final boolean insecure;
    private final RegistryCredentials credentials;
    private final DownloadEnvironment environment;
    private final Downloader downloader;
    private final RegistryAuth auth;

    /** Authorization headers by origin. Those for the targets of redirects are anonymous. */
    private final Map<String, String> authorizations = new ConcurrentHashMap<>();

    private volatile @Nullable RemoteFile root;
    private volatile RegistryCredentials.@Nullable Login login;

    RegistryClient(
            String host,
            String name,
            AgentSettings settings,
            RegistryCredentials credentials,
            DownloadListener listener) {
        ImageSettings.Registry registry = settings.images().of(host);
        this.host = host;
        this.name = name;
        this.insecure = registry.insecure();
        this.credentials = credentials;
        this.environment = DownloadEnvironment.ofAgent(settings.proxy()).forCaller(credentials.environment());
        Downloader.ErrorHints hints = new Downloader.ErrorHints(
                "its manifest says", "a login in " + loginFile(), "the login in " + loginFile(), _ -> login != null);
        this.downloader = new Downloader(environment, new RegistryTls(host, registry.caFile()), hints, listener);
        this.auth = new RegistryAuth(downloader, name);
    }

    /** Returns the API's root URL. Tries plain HTTP only for loopback, and for registries configured as insecure. */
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

    /** An HTTPS server answers plain HTTP with 400. A 5xx status may come from a proxy that found port 80 closed. */
    private boolean isFromPlainServer(int status) {
        return status != HTTP_BAD_REQUEST && (status < HTTP_INTERNAL_ERROR || host.matches(".*:\\d+"));
    }

    /** Returns the status of an anonymous request in plain HTTP, or empty if there is no plain response. */
    private Optional<Integer> plainStatus() throws InterruptedException {
        try {
            Downloader.PingResult result = downloader.ping(remote("http://" + host + "/v2/"));
            return Optional.of(result.status()).filter(_ -> !result.source().isHttps());
        } catch (IOException notPlainHttp) {
            return Optional.empty();
        }
    }

    /** Fails immediately if the registry is unreachable. An ordinary request would be retried. */
    void ping() throws IOException, InterruptedException {
        try {
            downloader.ping(root());
        } catch (IOException failure) {
            throw withAdvice(failure);
        }
    }

    /** Uses HEAD, which Docker Hub does not count as a pull. If this is empty, fetch the {@link #manifest} instead. */
    Optional<String> digest(String version) throws IOException, InterruptedException {
        try {
            Request<Optional<String>> head = remote -> downloader.digest(remote.withHeader("Accept", MANIFEST_TYPES));
            return send("/manifests/" + version, head).filter(ImageReference.DIGEST.asMatchPredicate());
        } catch (UnauthorizedException explainedByGet) {
            return Optional.empty();
        }
    }

    /** Fetches a manifest by tag or digest. */
    Downloader.Document manifest(String version) throws IOException, InterruptedException {
        Request<Downloader.Document> request =
                remote -> downloader.getDocument(remote.withHeader("Accept", MANIFEST_TYPES), "");
        try {
            return get("/manifests/" + version, request);
        } catch (IOException failure) {
            int status = HttpStatusException.statusOf(failure);
            if (MAY_NEED_LOGIN.contains(status) && authorizations.isEmpty() && logInAtRoot()) {
                return get("/manifests/" + version, request);
            }
            throw failure;
        }
    }

    /** Some registries hide a private repository from anonymous clients, and challenge only at the API's root. */
    private boolean logInAtRoot() throws IOException, InterruptedException {
        Downloader.PingResult result = downloader.ping(root());
        if (result.status() != HTTP_UNAUTHORIZED || !isRegistryOrigin(result.source())) {
            return false;
        }
        // Any scope in a challenge from the root is a placeholder.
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
            downloader.resume(remote, Blob.shortId(blob.digest()), part, new ByteSize(Math.max(0, blob.size())));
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
                return request.send(used == null ? remote : remote.withHeader(RemoteFile.AUTHORIZATION, used));
            } catch (UnauthorizedException denied) {
                // A gateway redirects to the registry that has the image, which needs a separate token.
                boolean redirected = !denied.source().origin().equals(remote.origin());
                if (redirected) {
                    remote = root().withUrl(denied.source().url());
                }
                Stream<String> errors = denied.challenges().stream().map(challenge -> challenge.parameter("error"));
                boolean forbidden = used != null && challenges > 0 && errors.anyMatch("insufficient_scope"::equals);
                String rejected = redirected ? null : used;
                if (challenges == MAX_CHALLENGES || forbidden || !logIn(denied.challenges(), remote, rejected)) {
                    throw denied;
                }
            } catch (IOException failure) {
                // The registry was down during the check for plain HTTP, and has started since.
                boolean notTls = ConnectionException.kindOf(failure).orElse(null) == ConnectionException.Kind.NOT_TLS;
                if (challenges > 0 || !isRegistryOrigin(remote) || !(insecure || remote.isLoopback()) || !notTls) {
                    throw withAdvice(failure);
                }
                root = null;
                remote = remote(root().url() + name + path);
            }
        }
    }

    /** Returns true if there is a new authorization to try. Credentials are sent only to the registry itself. */
    private boolean logIn(List<AuthChallenge> challenges, RemoteFile challenger, @Nullable String used)
            throws IOException, InterruptedException {
        String current = authorizations.get(challenger.origin());
        if (current != null && !current.equals(used)) {
            return true;
        }
        if (isRegistryOrigin(challenger) && login == null) {
            login = credentials.of(host, environment).orElse(null);
        }
        Optional<RegistryCredentials.Login> offered = Optional.ofNullable(isRegistryOrigin(challenger) ? login : null);
        try {
            Optional<String> next = auth.answer(challenges, challenger, offered);
            next.ifPresent(value -> authorizations.put(challenger.origin(), value));
            return next.filter(value -> !value.equals(used)).isPresent();
        } catch (UnauthorizedException denied) {
            throw denial(denied);
        }
    }

    private boolean isRegistryOrigin(RemoteFile remote) throws IOException, InterruptedException {
        return remote.origin().equals(root().origin());
    }

    private IOException denial(UnauthorizedException denied) {
        RegistryCredentials.Login known = login;
        String problem = known != null
                ? " denied access to " + Values.quote(known.user())
                : " has no such image, or requires a login";
        String remedy = known != null ? "and the login in " : "or add one to ";
        return new IOException(host + problem + denied.serverText() + "; check the name, " + remedy + loginFile());
    }

    private String loginFile() {
        return credentials.file().map(Path::toString).orElse("Docker's config.json");
    }

    /** Adds advice on the setting that would fix a connection failure. */
    private IOException withAdvice(IOException failure) throws IOException, InterruptedException {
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
        return new RemoteFile(RemoteFile.parseUrl(url), Map.of(), insecure, true, null);
    }

    @Override
    public void close() {
        downloader.close();
    }
}
