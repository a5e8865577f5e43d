package dev.reeve.base.download;

import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.http.PermanentFailureException;
import dev.reeve.base.http.TlsContexts;
import dev.reeve.base.linux.MountGuard;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Loads and caches the authorities and client certificates that apply to each host of a download. */
final class DownloadCertificates {
    /** {@code host} is {@code HOST:PORT}. */
    private record Peer(String host, boolean withRegistryCertificate) {}

    private final DownloadEnvironment environment;
    private final @Nullable RegistryTls registry;
    private final DownloadListener listener;
    private final Map<Peer, SSLContext> contexts = new HashMap<>();
    private final Set<Certificate> shared = new HashSet<>();
    private @Nullable CertsDirectories registryDirectories;

    DownloadCertificates(DownloadEnvironment environment, @Nullable RegistryTls registry, DownloadListener listener) {
        this.environment = environment;
        this.registry = registry;
        this.listener = listener;
    }

    TlsContexts forRequest(RemoteFile remote) {
        return (address, isProxy) -> context(new Peer(address, !isProxy && remote.withCertificate()));
    }

    /** Reading a few hundred certificates is too much work for a carrier thread. */
    private SSLContext context(Peer peer) throws IOException {
        try {
            return Threads.onPlatform("certificates", () -> load(peer));
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    private synchronized SSLContext load(Peer peer) throws IOException {
        if (contexts.containsKey(peer)) {
            return contexts.get(peer);
        }
        try {
            if (shared.isEmpty()) {
                loadShared();
            }
            Set<Certificate> authorities = new HashSet<>(shared);
            KeyManager[] keys = {};
            if (registry != null && registryDirectories != null) {
                boolean isRegistry =
                        List.of(registry.host(), registry.host() + ":443").contains(peer.host());
                CertsDirectories own =
                        isRegistry ? registryDirectories : CertsDirectories.of(peer.host(), environment, listener);
                authorities.addAll(isRegistry ? List.of() : own.authorities());
                keys = (own.files().isEmpty() && peer.withRegistryCertificate() ? registryDirectories : own)
                        .clientCertificates();
            }
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(keys, TrustedCertificates.trustManagers(authorities), null);
            contexts.put(peer, context);
            return context;
        } catch (GeneralSecurityException unusable) {
            throw new PermanentFailureException("cannot load the certificates: " + unusable.getMessage());
        }
    }

    private void loadShared() throws IOException, GeneralSecurityException {
        Set<Certificate> all = TrustedCertificates.loadDefaults(environment, listener);
        if (registry != null) {
            registryDirectories = CertsDirectories.of(registry.host(), environment, listener);
            all.addAll(registryDirectories.authorities());
            Path file = registry.caFile();
            try {
                all.addAll(file == null ? List.of() : TrustedCertificates.read(MountGuard.check(file)));
            } catch (IOException | CertificateException unusable) {
                throw new PermanentFailureException("cannot use the ca_file " + file + ": " + unusable.getMessage());
            }
        }
        shared.addAll(all);
    }
}
