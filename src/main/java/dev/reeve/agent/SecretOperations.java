package dev.reeve.agent;

import dev.reeve.agent.store.SecretTable;
import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.SecretsApi;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** The operations on secrets, for one caller. */
record SecretOperations(Parts parts, Actor who) implements SecretsApi {
    private record Stored(long version, boolean isNew) {}

    @Override
    public List<Info> list() throws InterruptedException {
        return parts.loop().ask((core, _) -> {
            Map<String, List<String>> users = SecretsApi.users(core.goals());
            Map<String, Info> latest = new TreeMap<>();
            for (SecretTable.Entry entry : core.vault().table().entries()) {
                String name = entry.version().name();
                latest.put(
                        name,
                        new Info(name, entry.version().number(), entry.created(), users.getOrDefault(name, List.of())));
            }
            return List.copyOf(latest.values());
        });
    }

    /** The version and the goals that take it are stored together, so no crash can part them. */
    @Override
    public Change set(String name, SecretValue value, boolean wait, Supplier<AgentApi.Progress> progress)
            throws IOException, InterruptedException {
        SecretsApi.checkNew(name, value);
        CompletableFuture<Stored> stored = new CompletableFuture<>();
        ChangeExecutor.Planning planning = (core, intent) -> {
            long version = core.vault().put(name, value, intent);
            stored.complete(new Stored(version, !intent.isEmpty()));
            Map<String, Plan> plans = new TreeMap<>();
            for (String project : core.supervisor().projects()) {
                Plan plan = new Planner(core.supervisor(), project)
                        .rebind(spec -> spec.bound(use -> use.source().equals(name) ? version : use.version()));
                if (!plan.goals().isEmpty()) {
                    plans.put(project, plan);
                }
            }
            return plans;
        };
        List<ChangeResult> outcomes = parts.audit()
                .record(
                        AuditLog.Act.of(who, "secret_set", name),
                        () -> new ChangeExecutor(parts).begin(planning),
                        _ -> new AuditLog.Result(
                                null,
                                "version " + stored.resultNow().version()
                                        + (stored.resultNow().isNew() ? "" : ", unchanged")))
                .await(wait, progress);
        return new Change(
                name,
                stored.resultNow().version(),
                stored.resultNow().isNew(),
                outcomes.stream().allMatch(ChangeResult::ok),
                outcomes);
    }

    @Override
    public void remove(String name) throws IOException, InterruptedException {
        ChangeExecutor.Planning planning = (core, intent) -> {
            long _ = core.vault().latest(name);
            List<String> users = SecretsApi.users(core.goals()).get(name);
            if (users != null) {
                throw SecretsApi.inUse(name, users);
            }
            core.vault().table().entries().stream()
                    .map(SecretTable.Entry::version)
                    .filter(version -> version.name().equals(name))
                    .forEach(intent::forget);
            return Map.of();
        };
        SecretValue.checkName(name.substring(name.indexOf('/') + 1));
        parts.audit()
                .record(
                        AuditLog.Act.of(who, "secret_remove", name),
                        () -> new ChangeExecutor(parts).begin(planning),
                        _ -> new AuditLog.Result(null, ""));
    }
}
