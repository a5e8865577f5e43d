package dev.reeve.agent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.Outcome;
import dev.reeve.api.ProjectInfo;
import dev.reeve.image.ImageWork;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.Planner;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.Supervisor;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Routing;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.network.Networks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One {@code up}: it fetches the programs and images, gives the secrets their versions, and then changes the goals. */
record Up(Parts parts, Actor who, Project declared, AgentApi.Reach reach, PendingUps.Ticket ticket) {
    Outcome run(AgentApi.Mode mode, AgentApi.Progress progress) throws IOException, InterruptedException {
        boolean hasImages = declared.services().stream().anyMatch(spec -> spec.container() != null);
        try (ImageWork images = parts.containers().store().begin(reach.images())) {
            return run(new ImagePins(parts.containers(), images), mode, progress);
        } finally {
            if (hasImages && mode != AgentApi.Mode.DRY_RUN) {
                parts.containers().tidy(Set.of());
            }
        }
    }

    private Outcome run(ImagePins images, AgentApi.Mode mode, AgentApi.Progress progress)
            throws IOException, InterruptedException {
        Set<String> claimants = claimants();
        Map<String, Long> expected = parts.loop().ask((core, _) -> {
            core.assignments().refuseIfOwned(declared.name());
            checkOwner(core.supervisor(), claimants); // before a long download
            return versions(core.vault(), core.vault()::versionFor);
        });
        boolean onlyLookUp = mode == AgentApi.Mode.DRY_RUN;
        Routing routing = parts.routings().prepare(declared, parts.installs(), onlyLookUp, progress);
        Project project = images.pin(parts.installs().pin(declared, onlyLookUp, progress), onlyLookUp, progress);
        Optional<Plan> foreseen = parts.loop()
                .ask((core, _) -> mode == AgentApi.Mode.DRY_RUN
                                || !core.supervisor().goals(project.name()).isEmpty()
                        ? Optional.of(plan(core, project, claimants, expected))
                        : Optional.empty());
        if (foreseen.isPresent()) {
            new Foresight(parts, project, foreseen.get()).check(mode != AgentApi.Mode.DRY_RUN, progress);
        }
        parts.routings().foretell(project.name(), routing, progress);
        if (mode == AgentApi.Mode.DRY_RUN) {
            return Changer.rehearsed(project.name(), foreseen.orElseThrow());
        }
        Tasks.Work<Changer.Begun> change = () -> new Changer(parts)
                .begin(
                        project.name(),
                        routing,
                        (core, intent) -> Map.of(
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
        Changer.Begun begun = withAddresses(project, change);
        ticket.overtakeEarlier();
        parts.routings().router().awaitDeclared();
        Outcome outcome =
                begun.await(mode == AgentApi.Mode.WAIT, () -> progress).getFirst();
        return mode == AgentApi.Mode.WAIT ? parts.routings().concluded(outcome, progress) : outcome;
    }

    /** Addresses are given first, so that what cannot be had refuses the change, and are taken back if it is refused. */
    private Changer.Begun withAddresses(Project project, Tasks.Work<Changer.Begun> change)
            throws IOException, InterruptedException {
        Networks networks = parts.containers().fabric();
        Map<InstanceId, ServiceSpec> after = new LinkedHashMap<>(present());
        Set<String> given = project.services().stream().map(ServiceSpec::name).collect(toSet());
        after.keySet()
                .removeIf(id -> given.contains(id.name())
                        || (reach.whole() && !project.defined().contains(id.name())));
        project.services()
                .forEach(spec -> IntStream.rangeClosed(1, spec.policy().replicas())
                        .forEach(replica -> after.put(new InstanceId(project.name(), spec.name(), replica), spec)));
        boolean stored = false;
        try {
            networks.reserve(project.name(), after);
            Changer.Begun begun = change.run();
            stored = true;
            return begun;
        } catch (IOException failure) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT, "Nothing was changed, because " + Errno.explain(failure) + ".");
        } finally {
            if (!stored) {
                networks.retain(project.name(), present());
            }
        }
    }

    private Map<InstanceId, ServiceSpec> present() throws InterruptedException {
        return parts.loop()
                .ask((core, _) -> Goal.instancesToKeep(core.supervisor().goals(declared.name())));
    }

    private Tasks.Work<Changer.Begun> audited(String secret, long version, Tasks.Work<Changer.Begun> change) {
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
        if (project.services().stream().anyMatch(ServiceSpec::needsFetching)
                && ticket.isOvertaken()
                && !plan.goals().isEmpty()) {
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
