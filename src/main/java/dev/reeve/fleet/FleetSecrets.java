package dev.reeve.fleet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Outcome;
import dev.reeve.api.SecretsApi;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.lifecycle.Plan;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.wire.Ask;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The operations on a fleet's secrets. */
record FleetSecrets(Services services, Operator who) {
    private record Stored(long version, boolean isNew, List<Awaiting> changes) {}

    List<SecretsApi.Info> list() throws IOException, InterruptedException {
        return services.hub().read((ledger, _) -> {
            Map<String, List<String>> users = SecretsApi.users(ledger.goals.all().stream());
            return ledger.secrets.all().stream()
                    .map(Records.SealedSecret::name)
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
    SecretsApi.Change set(Ask.SetSecret ask, AgentApi.Progress progress) throws IOException, InterruptedException {
        String name = ask.name();
        SecretValue value = SecretValue.ofBase64(ask.base64());
        SecretsApi.checkNew(name, value);
        Stored stored = services.hub().change((ledger, now) -> {
            long before = FleetVault.latest(ledger, name)
                    .map(Records.SealedSecret::version)
                    .orElse(0L);
            long version = services.vault().put(ledger, name, value, now);
            who.audit(
                    ledger, now, "secret_set", name + " version " + version + (version > before ? "" : ", unchanged"));
            List<Awaiting> changes = new ArrayList<>();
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
        List<Outcome> outcomes = new ArrayList<>();
        for (Awaiting change : stored.changes()) {
            outcomes.add(change.outcome(ask.await(), progress));
        }
        return new SecretsApi.Change(
                name, stored.version(), stored.isNew(), outcomes.stream().allMatch(Outcome::ok), outcomes);
    }

    boolean remove(String name) throws IOException, InterruptedException {
        return services.hub().change((ledger, now) -> {
            Records.SealedSecret _ = FleetVault.require(ledger, name);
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
