package dev.reeve.fleet;

import dev.reeve.api.FleetRecords;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.spec.Values;
import dev.reeve.server.trust.Pass;
import dev.reeve.wire.Ask;
import java.io.IOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The operations on people's credentials. */
record People(Services services, Operator who) {
    List<FleetRecords.CredentialInfo> list() throws IOException, InterruptedException {
        return services.hub()
                .read((ledger, _) -> ledger.credentials.all().stream()
                        .sorted(Comparator.comparing(Records.Credential::name))
                        .map(known -> new FleetRecords.CredentialInfo(
                                known.name(),
                                known.readOnly(),
                                Fleet.instant(known.created()),
                                expiry(known.expires())))
                        .toList());
    }

    FleetRecords.Minted create(Ask.CreateCredential ask) throws IOException, InterruptedException {
        String name = ServerNames.credential(ask.name());
        Pass pass = Pass.make(services.trust().pins(services.trust().current()).getFirst());
        return services.hub().change((ledger, now) -> {
            if (idOf(ledger, name).isPresent()) {
                throw new RefusedException(
                        RefusedException.Kind.CONFLICT,
                        "There is a credential " + name + " already. Revoke it, or choose another name.");
            }
            Moment expires = ask.lifetime() == null ? Moment.NEVER : now.plus(ask.lifetime());
            ledger.credentials.put(
                    pass.id(), new Records.Credential(name, ask.readOnly(), pass.digest(), now, expires));
            who.audit(ledger, now, "credential_create", name + (ask.readOnly() ? ", read-only" : ""));
            return new FleetRecords.Minted(pass.reveal(), expiry(expires), pass.authority());
        });
    }

    boolean revoke(String name) throws IOException, InterruptedException {
        return services.hub().change((ledger, now) -> {
            ledger.credentials.remove(idOf(ledger, name)
                    .orElseThrow(() -> new RefusedException(
                            RefusedException.Kind.NOT_FOUND,
                            "There is no credential " + Values.quote(name) + ". See `reeve credential ls`.")));
            who.audit(ledger, now, "credential_revoke", name);
            return true;
        });
    }

    private static Optional<String> idOf(Ledger ledger, String name) {
        return ledger.credentials.keys("").stream()
                .filter(id -> ledger.credentials
                        .find(id)
                        .filter(known -> known.name().equals(name))
                        .isPresent())
                .findFirst();
    }

    private static @Nullable Instant expiry(Moment moment) {
        return moment.equals(Moment.NEVER) ? null : Fleet.instant(moment);
    }
}
