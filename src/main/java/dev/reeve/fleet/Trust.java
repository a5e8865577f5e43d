package dev.reeve.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.FleetRecords;
import dev.reeve.fleet.ledger.Enrolled;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.secret.Sealer;
import dev.reeve.server.trust.Authority;
import dev.reeve.server.trust.Credentials;
import dev.reeve.wire.Severed;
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

/** The fleet's authority, as the store has it. Each server keeps its own files in line with that. */
final class Trust {
    private static final String KEY = "fleet";
    private static final String SEALED_AS = "/authority";

    private final Hub hub;
    private final Credentials credentials;
    private final Sealer sealer;
    private final Tasks.Step renewal;
    private final Map<String, String> fingerprints = new ConcurrentHashMap<>();
    private volatile Records.@Nullable Authorities known;

    /** {@code renewal} has the server take a certificate from a new authority. */
    Trust(Hub hub, Credentials credentials, Tasks.Step renewal) {
        this.hub = hub;
        this.credentials = credentials;
        this.sealer = new Sealer(credentials.sealingKeyFile());
        this.renewal = renewal;
    }

    Sealer sealer() {
        return sealer;
    }

    /** Throws if this server is not of the fleet that its store holds. */
    Records.Authorities current() throws IOException, InterruptedException {
        Records.Authorities stored = hub.read((ledger, now) ->
                        ledger.authorities.find(KEY).filter(it -> !it.from().hasCome(now)))
                .orElse(null);
        if (stored == null || !stored.equals(known)) {
            return adopt(stored != null ? stored : hub.change(this::establish));
        }
        return stored;
    }

    private Records.Authorities establish(Ledger ledger, Moment now) throws IOException {
        Records.Authorities stored = ledger.authorities.find(KEY).orElse(null);
        if (stored == null) {
            sealer.makeKeyIfAbsent();
            stored = new Records.Authorities(seal(credentials.signer()), null, Moment.NEVER, List.of());
        } else if (stored.next() != null && stored.from().hasCome(now)) {
            stored = new Records.Authorities(
                    stored.next(),
                    null,
                    Moment.NEVER,
                    Stream.concat(stored.former().stream(), Stream.of(fingerprint(stored.current())))
                            .toList());
        }
        ledger.authorities.put(KEY, stored);
        return stored;
    }

    private synchronized Records.Authorities adopt(Records.Authorities stored)
            throws IOException, InterruptedException {
        String own = credentials.fingerprint();
        if (!own.equals(fingerprint(stored.current()))
                && !stored.former().contains(own)
                && !pins(stored).contains(own)) {
            throw new Severed(
                    "its store holds the fleet of another authority. Give this host that fleet's keys with `reeve server restore --keys-only`",
                    null);
        }
        Authority current = open(stored.current());
        if (stored.former().contains(own)) {
            credentials.install(current);
        }
        renewal.run();
        known = stored;
        return stored;
    }

    /** Nodes get certificates from the new one at once, and servers when the overlap is over. */
    FleetRecords.Rotation rotate(Operator who, Duration overlap) throws IOException, InterruptedException {
        Records.Signer next = seal(Authority.create());
        return hub.change((ledger, now) -> {
            Records.Authorities stored = establish(ledger, now);
            if (stored.next() != null) {
                throw new RefusedException(
                        RefusedException.Kind.CONFLICT,
                        "The authority is being replaced already, until " + Fleet.instant(stored.from()) + ".");
            }
            ledger.authorities.put(
                    KEY, new Records.Authorities(stored.current(), next, now.plus(overlap), stored.former()));
            who.audit(ledger, now, "authority_rotate", fingerprint(next));
            return new FleetRecords.Rotation(fingerprint(next), Fleet.instant(now.plus(overlap)));
        });
    }

    static Records.Authorities in(Ledger ledger) {
        return ledger.authorities.find(KEY).orElseThrow();
    }

    /** The one that servers show comes first. */
    List<String> pins(Records.Authorities authorities) throws IOException {
        return authorities.next() == null
                ? List.of(fingerprint(authorities.current()))
                : List.of(fingerprint(authorities.current()), fingerprint(authorities.next()));
    }

    Optional<Authority.Holder> holderOf(X509Certificate shown) throws IOException, InterruptedException {
        Records.Authorities authorities = current();
        return Authority.holderOf(
                shown,
                Stream.of(authorities.current(), authorities.next())
                        .filter(Objects::nonNull)
                        .map(Records.Signer::certificate)
                        .toList());
    }

    String certify(Enrolled node, String key, Duration lifetime) throws IOException, InterruptedException {
        Records.Authorities authorities = current();
        return open(requireNonNullElse(authorities.next(), authorities.current()))
                .certify(node.name(), node.id(), key, lifetime);
    }

    private String fingerprint(Records.Signer signer) throws IOException {
        String fingerprint = fingerprints.get(signer.certificate());
        if (fingerprint == null) {
            fingerprint = Authority.fingerprint(signer.certificate());
            fingerprints.put(signer.certificate(), fingerprint);
        }
        return fingerprint;
    }

    private Records.Signer seal(Authority authority) throws IOException {
        return new Records.Signer(
                authority.certificate(),
                Base64.getEncoder()
                        .encodeToString(sealer.seal(
                                SEALED_AS, 0, new SecretValue(authority.key().getBytes(UTF_8)))));
    }

    private Authority open(Records.Signer signer) throws IOException {
        try {
            return new Authority(
                    signer.certificate(),
                    new String(
                            sealer.open(SEALED_AS, 0, Base64.getDecoder().decode(signer.key()))
                                    .reveal(),
                            UTF_8));
        } catch (IOException locked) {
            throw new Severed(
                    "it lacks the key to the fleet's secrets. Give this host the fleet's keys with `reeve server restore --keys-only`",
                    locked);
        }
    }
}
