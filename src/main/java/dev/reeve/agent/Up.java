package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.Outcome;
import dev.reeve.api.ProjectInfo;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.Planner;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.Supervisor;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** One {@code up}: it installs the programs, gives the secrets their versions, and then changes the goals. */
record Up(Parts parts, Actor who, Project declared, AgentApi.Reach reach, PendingUps.Ticket ticket) {
    Outcome run(AgentApi.Mode mode, AgentApi.Progress progress) throws IOException, InterruptedException {
        Set<String> claimants = claimants();
        Map<String, Long> expected = parts.loop().ask((core, _) -> {
            checkOwner(core.supervisor(), claimants); // before a long download
            return versions(core.vault(), core.vault()::versionFor);
        });
        Project project = parts.installs().pin(declared, mode == AgentApi.Mode.DRY_RUN, progress);
        Optional<Plan> foreseen = parts.loop()
                .ask((core, _) -> mode == AgentApi.Mode.DRY_RUN
                                || !core.supervisor().goals(project.name()).isEmpty()
                        ? Optional.of(plan(core, project, claimants, expected))
                        : Optional.empty());
        if (foreseen.isPresent()) {
            new Foresight(parts, project, foreseen.get()).check(mode != AgentApi.Mode.DRY_RUN, progress);
        }
        if (mode == AgentApi.Mode.DRY_RUN) {
            return Changer.rehearsed(project.name(), foreseen.orElseThrow());
        }
        Audit.Work<Changer.Begun> change = () -> new Changer(parts)
                .begin((core, intent) -> Map.of(
                        project.name(),
                        plan(
                                core,
                                project,
                                claimants,
                                versions(
                                        core.vault(),
                                        (name, value) -> core.vault().put(name, value, intent)))));
        for (Map.Entry<String, Long> secret : expected.entrySet()) {
            if (parts.loop().ask((core, _) -> core.vault().table().latest(secret.getKey())) < secret.getValue()) {
                change = audited(secret.getKey(), secret.getValue(), change);
            }
        }
        Changer.Begun begun = change.run();
        ticket.overtakeEarlier();
        return begun.await(mode == AgentApi.Mode.WAIT, () -> progress).getFirst();
    }

    private Audit.Work<Changer.Begun> audited(String secret, long version, Audit.Work<Changer.Begun> change) {
        return () -> parts.audit()
                .record(
                        Audit.Act.of(who, "secret_set", secret),
                        change,
                        _ -> new Audit.Result(null, "version " + version + ", by up"));
    }

    private interface Versioning {
        long of(String name, SecretValue value) throws IOException;
    }

    /** Of the secrets that services get, by their stored names. */
    private Map<String, Long> versions(Vault vault, Versioning versioning) throws IOException {
        Map<String, Long> versions = new TreeMap<>();
        for (ServiceSpec spec : declared.services()) {
            for (SecretUse use : spec.provisions().secrets()) {
                SecretValue value =
                        requireNonNull(declared.secrets().get(use.name())).value();
                if (!versions.containsKey(use.source())) {
                    versions.put(
                            use.source(),
                            value == null ? vault.latest(use.source()) : versioning.of(use.source(), value));
                }
            }
        }
        return versions;
    }

    private Plan plan(Core core, Project project, Set<String> claimants, Map<String, Long> versions) {
        checkOwner(core.supervisor(), claimants);
        Plan plan = new Planner(core.supervisor(), project.name())
                .up(
                        project.manifest().toString(),
                        project.services().stream()
                                .map(spec -> spec.bound(use -> requireNonNull(versions.get(use.source()))))
                                .toList(),
                        name -> !reach.whole() || project.defined().contains(name));
        boolean installs =
                project.services().stream().anyMatch(spec -> spec.provisions().install() != null);
        if (installs && ticket.isOvertaken() && !plan.goals().isEmpty()) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "Nothing was changed, because a later command changed " + project.name()
                            + " during the download. What was downloaded is kept.");
        }
        return plan;
    }

    /** Looked up off the loop, which must not wait for a user's disk. A manifest that is gone was moved or renamed. */
    private Set<String> claimants() throws InterruptedException {
        Set<String> claimants = parts.loop()
                .ask((core, _) -> core.supervisor().goals(declared.name()).stream()
                        .map(Goal::owner)
                        .collect(Collectors.toCollection(HashSet::new)));
        claimants.removeIf(owner -> !Files.notExists(Path.of(owner)));
        claimants.add(declared.manifest().toString());
        return claimants;
    }

    private void checkOwner(Supervisor supervisor, Set<String> claimants) {
        supervisor.goals(declared.name()).stream()
                .filter(goal ->
                        goal.desire() != Goal.Desire.REMOVED && !claimants.contains(goal.owner()) && !reach.takeOver())
                .findFirst()
                .ifPresent(goal -> {
                    throw ProjectInfo.ownedElsewhere(declared.name(), goal.owner());
                });
    }
}
