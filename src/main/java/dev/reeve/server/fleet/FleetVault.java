package dev.reeve.server.fleet;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.SecretInfo;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.host.secret.SecretCipher;
import dev.reeve.host.secret.SecretRedactor;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Encrypts secrets into the ledger, and decrypts them. */
record FleetVault(SecretCipher cipher) {
    static Optional<LedgerRecords.SealedSecret> latest(Ledger ledger, String name) {
        return ledger.secrets.under(name + "@").stream()
                .max(Comparator.comparingLong(LedgerRecords.SealedSecret::version));
    }

    /** Refuses a secret that is not set. */
    static LedgerRecords.SealedSecret require(Ledger ledger, String name) {
        return latest(ledger, name)
                .orElseThrow(() -> SecretInfo.unset(
                        name,
                        ledger.secrets.all().stream()
                                .map(LedgerRecords.SealedSecret::name)
                                .toList()));
    }

    static Stream<LedgerRecords.SealedSecret> usedBy(Ledger ledger, ServiceSpec spec) {
        return spec.provisions().secrets().stream()
                .flatMap(use ->
                        ledger.secrets.find(LedgerRecords.SealedSecret.key(use.source(), use.version())).stream());
    }

    /** Returns the version that holds this value: the latest, or else a new one. */
    long put(Ledger ledger, String name, SecretValue value, MonotonicTime now) throws IOException {
        Optional<LedgerRecords.SealedSecret> latest = latest(ledger, name);
        if (latest.isPresent() && open(latest.get()).sameAs(value)) {
            return latest.get().version();
        }
        long version = latest.map(LedgerRecords.SealedSecret::version).orElse(0L) + 1;
        long created = Math.max(
                now.millis(), latest.map(LedgerRecords.SealedSecret::created).orElse(0L) + 1);
        ledger.secrets.put(
                LedgerRecords.SealedSecret.key(name, version),
                new LedgerRecords.SealedSecret(
                        name,
                        version,
                        created,
                        Base64.getEncoder().encodeToString(cipher.encrypt(name, version, value))));
        return version;
    }

    SecretValue open(LedgerRecords.SealedSecret secret) throws IOException {
        return cipher.decrypt(
                secret.name(), secret.version(), Base64.getDecoder().decode(secret.base64()));
    }

    /** Returns a function that hides every stored version of these specs' secrets. */
    UnaryOperator<String> redaction(Ledger ledger, Stream<ServiceSpec> specs) throws IOException {
        List<SecretValue> values = new ArrayList<>();
        for (LedgerRecords.SealedSecret secret : specs.flatMap(spec -> spec.provisions().secrets().stream())
                .map(SecretUse::source)
                .distinct()
                .flatMap(name -> ledger.secrets.under(name + "@").stream())
                .toList()) {
            values.add(open(secret));
        }
        return text -> SecretRedactor.apply(text, values);
    }

    /** Deletes every version that no goal or allocation uses, except the latest of each secret that was set by hand. */
    static void dropUnused(Ledger ledger) {
        if (Stream.of(ledger.goals, ledger.versions, ledger.secrets)
                .anyMatch(table -> !table.damaged().isEmpty())) {
            return; // it is not known which are in use
        }
        Set<LedgerRecords.SealedSecret> used = Stream.concat(
                        ledger.goals.all().stream().flatMap(Goal::specs), ledger.versions.all().stream())
                .flatMap(spec -> usedBy(ledger, spec))
                .collect(toSet());
        ledger.secrets.all().stream()
                .filter(secret -> !used.contains(secret)
                        && !(SecretSource.isExternal(secret.name())
                                && latest(ledger, secret.name()).equals(Optional.of(secret))))
                .forEach(secret ->
                        ledger.secrets.remove(LedgerRecords.SealedSecret.key(secret.name(), secret.version())));
    }
}
