package dev.reeve.server.fleet;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.request.CredentialRequest;
import dev.reeve.api.request.Reply;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.ServerNames;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords.Credential;
import java.io.IOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Answers requests about a fleet's credentials and its certificate authority. */
record CredentialOperations(LedgerLoop loop, FleetAuthority trust, FleetAudit audit) {
    Reply answer(CredentialRequest<?> request) throws IOException, InterruptedException {
        return switch (request) {
            case CredentialRequest.ListCredentials list -> list.reply(list());
            case CredentialRequest.CreateCredential create -> create.reply(create(create));
            case CredentialRequest.RevokeCredential revoke -> revoke.reply(revoke(revoke.name()));
            case CredentialRequest.RotateAuthority rotate -> rotate.reply(trust.rotate(rotate.overlap(), audit));
        };
    }

    private List<FleetRecords.CredentialInfo> list() throws IOException, InterruptedException {
        return loop.read((ledger, _) -> ledger.credentials.all().stream()
                .sorted(Comparator.comparing(Credential::name))
                .map(known -> new FleetRecords.CredentialInfo(
                        known.name(), known.readOnly(), Ledger.instant(known.created()), expiry(known.expires())))
                .toList());
    }

    private FleetRecords.IssuedToken create(CredentialRequest.CreateCredential request)
            throws IOException, InterruptedException {
        String name = ServerNames.credential(request.name());
        BearerToken token = BearerToken.generate(trust.pins(trust.current()).getFirst());
        return loop.change((ledger, now) -> {
            if (idOf(ledger, name).isPresent()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "There is a credential " + name + " already. Revoke it, or choose another name.");
            }
            MonotonicTime expires = request.lifetime() == null ? MonotonicTime.NEVER : now.plus(request.lifetime());
            ledger.credentials.put(token.id(), new Credential(name, request.readOnly(), token.digest(), now, expires));
            audit.write(ledger, now, "");
            return new FleetRecords.IssuedToken(token.reveal(), expiry(expires), token.authority());
        });
    }

    private boolean revoke(String name) throws IOException, InterruptedException {
        return loop.change((ledger, now) -> {
            ledger.credentials.remove(idOf(ledger, name)
                    .orElseThrow(() -> new RefusedException(
                            ErrorCode.NOT_FOUND,
                            "There is no credential " + Values.quote(name) + ". See `reeve credential ls`.")));
            audit.write(ledger, now, "");
            return true;
        });
    }

    private static Optional<String> idOf(Ledger ledger, String name) {
        return ledger.credentials.keys("").stream()
                .filter(id ->
                        ledger.credentials.matches(id, known -> known.name().equals(name)))
                .findFirst();
    }

    private static @Nullable Instant expiry(MonotonicTime moment) {
        return moment.equals(MonotonicTime.NEVER) ? null : Ledger.instant(moment);
    }
}
