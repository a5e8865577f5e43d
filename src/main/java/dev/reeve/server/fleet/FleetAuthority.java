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
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Duration;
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
    private final ServerKeyStore credentials;
    private final SecretCipher cipher;
    private final BackgroundTasks.Step renewal;
    private final Map<String, String> fingerprints = new ConcurrentHashMap<>();
    private volatile LedgerRecords.@Nullable Authorities known;

    /** {@code renewal} makes the server get a certificate from a new authority. */
    FleetAuthority(LedgerLoop loop, ServerKeyStore credentials, BackgroundTasks.Step renewal) {
        this.loop = loop;
        this.credentials = credentials;
        this.cipher = new SecretCipher(credentials.sealingKeyFile());
        this.renewal = renewal;
    }

    SecretCipher cipher() {
        return cipher;
    }

    /** Throws if this server does not belong to the fleet in its store. */
    LedgerRecords.Authorities current() throws IOException, InterruptedException {
        LedgerRecords.Authorities stored = loop.read((ledger, now) ->
                        ledger.authorities.find(KEY).filter(it -> !it.from().hasCome(now)))
                .orElse(null);
        if (stored == null || !stored.equals(known)) {
            return adopt(stored != null ? stored : loop.change(this::initialiseOrRotate));
        }
        return stored;
    }

    private LedgerRecords.Authorities initialiseOrRotate(Ledger ledger, MonotonicTime now) throws IOException {
        LedgerRecords.Authorities stored = ledger.authorities.find(KEY).orElse(null);
        if (stored == null) {
            cipher.createKeyIfAbsent();
            stored = new LedgerRecords.Authorities(seal(credentials.signer()), null, MonotonicTime.NEVER, List.of());
        } else if (stored.next() != null && stored.from().hasCome(now)) {
            stored = new LedgerRecords.Authorities(
                    stored.next(),
                    null,
                    MonotonicTime.NEVER,
                    Stream.concat(stored.former().stream(), Stream.of(fingerprint(stored.current())))
                            .toList());
        }
        ledger.authorities.put(KEY, stored);
        return stored;
    }

    private synchronized LedgerRecords.Authorities adopt(LedgerRecords.Authorities stored)
            throws IOException, InterruptedException {
        String own = credentials.fingerprint();
        if (!own.equals(fingerprint(stored.current()))
                && !stored.former().contains(own)
                && !pins(stored).contains(own)) {
            throw new ConnectionLostException(
                    "its store holds the fleet of another authority. Give this host that fleet's keys with `reeve server restore --keys-only`",
                    null);
        }
        CertificateAuthority current = open(stored.current());
        if (stored.former().contains(own)) {
            credentials.install(current);
        }
        renewal.run();
        known = stored;
        return stored;
    }

    /** Nodes get certificates from the new authority at once, and servers when the overlap ends. */
    FleetRecords.Rotation rotate(Duration overlap, FleetAudit audit) throws IOException, InterruptedException {
        LedgerRecords.Signer next = seal(CertificateIssuer.createAuthority());
        return loop.change((ledger, now) -> {
            LedgerRecords.Authorities stored = initialiseOrRotate(ledger, now);
            if (stored.next() != null) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "The authority is being replaced already, until " + Fleet.instant(stored.from()) + ".");
            }
            ledger.authorities.put(
                    KEY, new LedgerRecords.Authorities(stored.current(), next, now.plus(overlap), stored.former()));
            audit.write(ledger, now, fingerprint(next));
            return new FleetRecords.Rotation(fingerprint(next), Fleet.instant(now.plus(overlap)));
        });
    }

    static LedgerRecords.Authorities in(Ledger ledger) {
        return ledger.authorities.find(KEY).orElseThrow();
    }

    /** Returns the authorities' fingerprints. The one that certifies the servers comes first. */
    List<String> pins(LedgerRecords.Authorities authorities) throws IOException {
        return authorities.next() == null
                ? List.of(fingerprint(authorities.current()))
                : List.of(fingerprint(authorities.current()), fingerprint(authorities.next()));
    }

    Optional<CertificateAuthority.Subject> holderOf(X509Certificate shown) throws IOException, InterruptedException {
        LedgerRecords.Authorities authorities = current();
        return CertificateAuthority.subjectOf(
                shown,
                Stream.of(authorities.current(), authorities.next())
                        .filter(Objects::nonNull)
                        .map(LedgerRecords.Signer::certificate)
                        .toList());
    }

    String certify(EnrolledNode node, String key, Duration lifetime) throws IOException, InterruptedException {
        LedgerRecords.Authorities authorities = current();
        return open(requireNonNullElse(authorities.next(), authorities.current()))
                .certify(ServerNames.node(node.name()), node.id(), key, lifetime);
    }

    private String fingerprint(LedgerRecords.Signer signer) throws IOException {
        String fingerprint = fingerprints.get(signer.certificate());
        if (fingerprint == null) {
            fingerprint = CertificateAuthority.fingerprint(signer.certificate());
            fingerprints.put(signer.certificate(), fingerprint);
        }
        return fingerprint;
    }

    private LedgerRecords.Signer seal(CertificateAuthority authority) throws IOException {
        return new LedgerRecords.Signer(
                authority.certificate(),
                Base64.getEncoder()
                        .encodeToString(cipher.encrypt(
                                SEALED_AS, 0, new SecretValue(authority.key().getBytes(UTF_8)))));
    }

    private CertificateAuthority open(LedgerRecords.Signer signer) throws IOException {
        try {
            return new CertificateAuthority(
                    signer.certificate(),
                    new String(
                            cipher.decrypt(SEALED_AS, 0, Base64.getDecoder().decode(signer.key()))
                                    .reveal(),
                            UTF_8));
        } catch (IOException locked) {
            throw new ConnectionLostException(
                    "it lacks the key to the fleet's secrets. Give this host the fleet's keys with `reeve server restore --keys-only`",
                    locked);
        }
    }
}
