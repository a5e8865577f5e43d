package dev.reeve.server.fleet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.SecretsApi;
import dev.reeve.api.wire.Request;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The operations on a fleet's secrets. */
record FleetSecrets(FleetContext services, FleetUser who) {
    private record Stored(long version, boolean isNew, List<FleetChangeWaiter> changes) {}

    List<SecretsApi.Info> list() throws IOException, InterruptedException {
        return services.loop().read((ledger, _) -> {
            Map<String, List<String>> users = SecretsApi.users(ledger.goals.all().stream());
            return ledger.secrets.all().stream()
                    .map(LedgerRecords.SealedSecret::name)
                    .distinct()
                    .sorted()
                    .filter(name -> SecretSource.isExternal(name) || users.containsKey(name))
                    .map(name -> FleetVault.require(ledger, name))
                    .map(secret -> new SecretsApi.Info(
                            secret.name(),
                            secret.version(),
                            Instant.ofEpochMilli(secret.created()),
                            users.getOrDefault(secret.name(), List.of())))
                    .toList();
        });
    }

    /** The version and the goals that take it are one transaction. */
    SecretsApi.Change set(Request.SetSecret ask, AgentApi.Progress progress) throws IOException, InterruptedException {
        String name = ask.name();
        SecretValue value = SecretValue.ofBase64(ask.base64());
        SecretsApi.checkNew(name, value);
        Stored stored = services.loop().change((ledger, now) -> {
            long before = FleetVault.latest(ledger, name)
                    .map(LedgerRecords.SealedSecret::version)
                    .orElse(0L);
            long version = services.vault().put(ledger, name, value, now);
            who.audit(
                    ledger, now, "secret_set", name + " version " + version + (version > before ? "" : ", unchanged"));
            List<FleetChangeWaiter> changes = new ArrayList<>();
            for (String project : usersOf(ledger, name).stream()
                    .map(user -> user.split("/", 2)[0])
                    .distinct()
                    .toList()) {
                Plan plan = ProjectChanges.planner(ledger, project)
                        .rebind(spec -> spec.bound(use -> use.source().equals(name) ? version : use.version()));
                if (!plan.goals().isEmpty()) {
                    changes.add(ProjectChanges.store(services, who, ledger, project, plan, now));
                }
            }
            return new Stored(version, version > before, changes);
        });
        List<ChangeResult> outcomes = new ArrayList<>();
        for (FleetChangeWaiter change : stored.changes()) {
            outcomes.add(change.outcome(ask.await(), progress));
        }
        return new SecretsApi.Change(
                name, stored.version(), stored.isNew(), outcomes.stream().allMatch(ChangeResult::ok), outcomes);
    }

    boolean remove(String name) throws IOException, InterruptedException {
        return services.loop().change((ledger, now) -> {
            LedgerRecords.SealedSecret _ = FleetVault.require(ledger, name);
            if (!usersOf(ledger, name).isEmpty()) {
                throw SecretsApi.inUse(name, usersOf(ledger, name));
            }
            ledger.secrets.keys(name + "@").forEach(ledger.secrets::remove);
            who.audit(ledger, now, "secret_remove", name);
            return true;
        });
    }

    private static List<String> usersOf(Ledger ledger, String name) {
        return SecretsApi.users(ledger.goals.all().stream()).getOrDefault(name, List.of());
    }
}
