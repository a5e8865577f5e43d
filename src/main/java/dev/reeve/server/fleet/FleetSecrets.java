package dev.reeve.server.fleet;

import dev.reeve.api.SecretInfo;
import dev.reeve.api.request.AuditEntry;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.SecretRequest;
import dev.reeve.manifest.SecretSource;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Answers requests about a fleet's secrets. */
record FleetSecrets(LedgerLoop loop, LedgerChanges changes) {
    Reply answer(SecretRequest<?> request, CallContext call, AuditEntry audit)
            throws IOException, InterruptedException {
        return switch (request) {
            case SecretRequest.ListSecrets list -> list.reply(loop.read((ledger, _) -> list(ledger)));
            case SecretRequest.SetSecret set -> set.reply(changes.setSecret(set, call.progress(), audit));
            case SecretRequest.RemoveSecret remove -> remove.reply(changes.removeSecret(remove));
        };
    }

    private static List<SecretInfo> list(Ledger ledger) {
        Map<String, List<String>> users = SecretInfo.users(ledger.goals.all().stream());
        return ledger.secrets.all().stream()
                .map(LedgerRecords.SealedSecret::name)
                .distinct()
                .sorted()
                .filter(name -> SecretSource.isExternal(name) || users.containsKey(name))
                .map(name -> FleetVault.require(ledger, name))
                .map(secret -> new SecretInfo(
                        secret.name(),
                        secret.version(),
                        Instant.ofEpochMilli(secret.created()),
                        users.getOrDefault(secret.name(), List.of())))
                .toList();
    }
}
