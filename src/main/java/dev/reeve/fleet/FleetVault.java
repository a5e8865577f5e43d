package dev.reeve.fleet;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.SecretsApi;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.Moment;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.secret.Redaction;
import dev.reeve.secret.Sealer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Secrets, between their values and the ledger. */
record FleetVault(Sealer sealer) {
    static Optional<Records.SealedSecret> latest(Ledger ledger, String name) {
        return ledger.secrets.under(name + "@").stream().max(Comparator.comparingLong(Records.SealedSecret::version));
    }

    /** Refuses one that has not been set. */
    static Records.SealedSecret require(Ledger ledger, String name) {
        return latest(ledger, name)
                .orElseThrow(() -> SecretsApi.unset(
                        name,
                        ledger.secrets.all().stream()
                                .map(Records.SealedSecret::name)
                                .toList()));
    }

    static Stream<Records.SealedSecret> usedBy(Ledger ledger, ServiceSpec spec) {
        return spec.provisions().secrets().stream()
                .flatMap(use -> ledger.secrets.find(Records.SealedSecret.key(use.source(), use.version())).stream());
    }

    /** Returns the version that holds this value: the latest, or else a new one. */
    long put(Ledger ledger, String name, SecretValue value, Moment now) throws IOException {
        Optional<Records.SealedSecret> latest = latest(ledger, name);
        if (latest.isPresent() && open(latest.get()).sameAs(value)) {
            return latest.get().version();
        }
        long version = latest.map(Records.SealedSecret::version).orElse(0L) + 1;
        long created =
                Math.max(now.millis(), latest.map(Records.SealedSecret::created).orElse(0L) + 1);
        ledger.secrets.put(
                Records.SealedSecret.key(name, version),
                new Records.SealedSecret(
                        name, version, created, Base64.getEncoder().encodeToString(sealer.seal(name, version, value))));
        return version;
    }

    SecretValue open(Records.SealedSecret secret) throws IOException {
        return sealer.open(secret.name(), secret.version(), Base64.getDecoder().decode(secret.base64()));
    }

    /** Strikes out of a text every version of these specs' secrets that is still there. */
    UnaryOperator<String> redaction(Ledger ledger, Stream<ServiceSpec> specs) throws IOException {
        List<SecretValue> values = new ArrayList<>();
        for (Records.SealedSecret secret : specs.flatMap(spec -> spec.provisions().secrets().stream())
                .map(SecretUse::source)
                .distinct()
                .flatMap(name -> ledger.secrets.under(name + "@").stream())
                .toList()) {
            values.add(open(secret));
        }
        return text -> Redaction.apply(text, values);
    }

    /** Every version that no goal or allocation has, but for the latest of each that was set by hand. */
    static void dropUnused(Ledger ledger) {
        if (Stream.of(ledger.goals, ledger.versions, ledger.secrets)
                .anyMatch(table -> !table.damaged().isEmpty())) {
            return; // it is not known which are in use
        }
        Set<Records.SealedSecret> used = Stream.concat(
                        ledger.goals.all().stream().flatMap(Goal::specs), ledger.versions.all().stream())
                .flatMap(spec -> usedBy(ledger, spec))
                .collect(toSet());
        ledger.secrets.all().stream()
                .filter(secret -> !used.contains(secret)
                        && !(SecretSource.isExternal(secret.name())
                                && latest(ledger, secret.name()).equals(Optional.of(secret))))
                .forEach(secret -> ledger.secrets.remove(Records.SealedSecret.key(secret.name(), secret.version())));
    }
}
