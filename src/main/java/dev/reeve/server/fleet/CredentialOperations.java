package dev.reeve.server.fleet;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.ServerNames;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import java.io.IOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The operations on people's credentials. */
record CredentialOperations(FleetContext services, FleetUser who) {
    List<FleetRecords.CredentialInfo> list() throws IOException, InterruptedException {
        return services.loop()
                .read((ledger, _) -> ledger.credentials.all().stream()
                        .sorted(Comparator.comparing(LedgerRecords.Credential::name))
                        .map(known -> new FleetRecords.CredentialInfo(
                                known.name(),
                                known.readOnly(),
                                Fleet.instant(known.created()),
                                expiry(known.expires())))
                        .toList());
    }

    FleetRecords.Minted create(Request.CreateCredential ask) throws IOException, InterruptedException {
        String name = ServerNames.credential(ask.name());
        BearerToken token = BearerToken.make(
                services.trust().pins(services.trust().current()).getFirst());
        return services.loop().change((ledger, now) -> {
            if (idOf(ledger, name).isPresent()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "There is a credential " + name + " already. Revoke it, or choose another name.");
            }
            MonotonicTime expires = ask.lifetime() == null ? MonotonicTime.NEVER : now.plus(ask.lifetime());
            ledger.credentials.put(
                    token.id(), new LedgerRecords.Credential(name, ask.readOnly(), token.digest(), now, expires));
            who.audit(ledger, now, "credential_create", name + (ask.readOnly() ? ", read-only" : ""));
            return new FleetRecords.Minted(token.reveal(), expiry(expires), token.authority());
        });
    }

    boolean revoke(String name) throws IOException, InterruptedException {
        return services.loop().change((ledger, now) -> {
            ledger.credentials.remove(idOf(ledger, name)
                    .orElseThrow(() -> new RefusedException(
                            ErrorCode.NOT_FOUND,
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

    private static @Nullable Instant expiry(MonotonicTime moment) {
        return moment.equals(MonotonicTime.NEVER) ? null : Fleet.instant(moment);
    }
}
