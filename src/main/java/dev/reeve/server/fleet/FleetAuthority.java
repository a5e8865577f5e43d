package dev.reeve.server.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.FleetRecords;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.CertificateIssuer;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.host.secret.SecretCipher;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.server.fleet.ledger.EnrolledNode;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords.Authorities;
import dev.reeve.server.fleet.ledger.LedgerRecords.Signer;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The fleet's certificate authority, as stored in the ledger. Each server updates its key files to match. */
final class FleetAuthority {
    private static final String KEY = "fleet";
    private static final String SEALED_AS = "/authority";

    private final LedgerLoop loop;
    private final ServerKeyStore keyStore;
    private final SecretCipher cipher;
    private final BackgroundTasks.Step renewal;
    private final Map<String, String> fingerprints = new ConcurrentHashMap<>();
    private volatile @Nullable Authorities known;

    /** {@code renewal} makes the server get a certificate from a new authority. */
    FleetAuthority(LedgerLoop loop, ServerKeyStore keyStore, BackgroundTasks.Step renewal) {
        this.loop = loop;
        this.keyStore = keyStore;
        this.cipher = new SecretCipher(keyStore.sealingKeyFile());
        this.renewal = renewal;
    }

    FleetVault vault() {
        return new FleetVault(cipher);
    }

    /** Throws if this server does not belong to the fleet in its store. */
    Authorities current() throws IOException, InterruptedException {
        Optional<Authorities> stored = loop.read((ledger, now) ->
                ledger.authorities.find(KEY).filter(it -> !it.from().hasCome(now)));
        if (stored.isEmpty()) {
            return adopt(loop.change(this::initialiseOrRotate));
        }
        return stored.get().equals(known) ? stored.get() : adopt(stored.get());
    }

    private Authorities initialiseOrRotate(Ledger ledger, MonotonicTime now) throws IOException {
        Authorities stored = ledger.authorities.find(KEY).orElse(null);
        if (stored == null) {
            cipher.createKeyIfAbsent();
            stored = new Authorities(seal(keyStore.signer()), null, MonotonicTime.NEVER, List.of());
        } else if (stored.next() != null && stored.from().hasCome(now)) {
            List<String> former = new ArrayList<>(stored.former());
            former.add(fingerprint(stored.current()));
            stored = new Authorities(stored.next(), null, MonotonicTime.NEVER, former);
        }
        ledger.authorities.put(KEY, stored);
        return stored;
    }

    private synchronized Authorities adopt(Authorities stored) throws IOException, InterruptedException {
        String own = keyStore.fingerprint();
        if (!own.equals(fingerprint(stored.current()))
                && !stored.former().contains(own)
                && !pins(stored).contains(own)) {
            throw new ConnectionLostException(
                    "its store holds the fleet of another authority. Give this host that fleet's keys with `reeve server restore --keys-only`",
                    null);
        }
        CertificateAuthority current = open(stored.current());
        if (stored.former().contains(own)) {
            keyStore.install(current);
        }
        renewal.run();
        known = stored;
        return stored;
    }

    /** Nodes get certificates from the new authority at once, and servers when the overlap ends. */
    FleetRecords.Rotation rotate(Duration overlap, FleetAudit audit) throws IOException, InterruptedException {
        Signer next = seal(CertificateIssuer.createAuthority());
        return loop.change((ledger, now) -> {
            Authorities stored = initialiseOrRotate(ledger, now);
            if (stored.next() != null) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "The authority is being replaced already, until " + Ledger.instant(stored.from()) + ".");
            }
            ledger.authorities.put(KEY, new Authorities(stored.current(), next, now.plus(overlap), stored.former()));
            audit.write(ledger, now, fingerprint(next));
            return new FleetRecords.Rotation(fingerprint(next), Ledger.instant(now.plus(overlap)));
        });
    }

    static Authorities in(Ledger ledger) {
        return ledger.authorities.find(KEY).orElseThrow();
    }

    /** Returns the authorities' fingerprints. The one that certifies the servers comes first. */
    List<String> pins(Authorities authorities) throws IOException {
        return authorities.next() == null
                ? List.of(fingerprint(authorities.current()))
                : List.of(fingerprint(authorities.current()), fingerprint(authorities.next()));
    }

    Optional<CertificateAuthority.Subject> subjectOf(X509Certificate certificate)
            throws IOException, InterruptedException {
        Authorities authorities = current();
        Stream<Signer> signers =
                Stream.of(authorities.current(), authorities.next()).filter(Objects::nonNull);
        return CertificateAuthority.subjectOf(
                certificate, signers.map(Signer::certificate).toList());
    }

    String certify(EnrolledNode node, String key, Duration lifetime) throws IOException, InterruptedException {
        Authorities authorities = current();
        return open(requireNonNullElse(authorities.next(), authorities.current()))
                .certify(ServerNames.node(node.name()), node.id(), key, lifetime);
    }

    private String fingerprint(Signer signer) throws IOException {
        String fingerprint = fingerprints.get(signer.certificate());
        if (fingerprint == null) {
            fingerprint = CertificateAuthority.fingerprint(signer.certificate());
            fingerprints.put(signer.certificate(), fingerprint);
        }
        return fingerprint;
    }

    private Signer seal(CertificateAuthority authority) throws IOException {
        byte[] sealed =
                cipher.encrypt(SEALED_AS, 0, new SecretValue(authority.key().getBytes(UTF_8)));
        return new Signer(authority.certificate(), Base64.getEncoder().encodeToString(sealed));
    }

    private CertificateAuthority open(Signer signer) throws IOException {
        try {
            SecretValue key = cipher.decrypt(SEALED_AS, 0, Base64.getDecoder().decode(signer.key()));
            return new CertificateAuthority(signer.certificate(), new String(key.reveal(), UTF_8));
        } catch (IOException locked) {
            throw new ConnectionLostException(
                    "it lacks the key to the fleet's secrets. Give this host the fleet's keys with `reeve server restore --keys-only`",
                    locked);
        }
    }
}
