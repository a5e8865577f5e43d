package dev.reeve.agent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.Outcome;
import dev.reeve.image.ImageWork;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.ManifestChange;
import dev.reeve.lifecycle.Plan;
import dev.reeve.lifecycle.Planner;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.Routing;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.network.Networks;
import dev.reeve.preflight.NameClashes;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** One {@code up}: it fetches the programs and images, gives the secrets their versions, and then changes the goals. */
record Up(Parts parts, Actor who, Project declared, AgentApi.Reach reach, PendingUps.Ticket ticket) {
    Outcome run(AgentApi.Mode mode, AgentApi.Progress progress) throws IOException, InterruptedException {
        boolean hasImages = declared.services().stream().anyMatch(spec -> spec.container() != null);
        try (ImageWork images = parts.containers().store().begin(reach.images())) {
            return run(new ImagePins(parts.containers(), images), mode, progress);
        } finally {
            if (hasImages && mode != AgentApi.Mode.DRY_RUN) {
                parts.containers().tidy(Set.of()).forEach(eviction -> progress.note("", eviction));
            }
        }
    }

    private Outcome run(ImagePins images, AgentApi.Mode mode, AgentApi.Progress progress)
            throws IOException, InterruptedException {
        OwnerGuard guard = OwnerGuard.admitting(parts, declared, reach.takeOver(), progress); // before a long download
        Map<String, Long> expected = parts.loop().ask((core, _) -> versions(core.vault(), core.vault()::versionFor));
        boolean onlyLookUp = mode == AgentApi.Mode.DRY_RUN;
        Installs installs = parts.installs().forCaller(reach.images().environment());
        Routing declaredRouting = parts.routings().prepare(declared, installs, onlyLookUp, progress);
        Project project = images.pin(installs.pin(declared, onlyLookUp, progress), onlyLookUp, progress);
        ManifestChange files = parts.loop().ask((core, _) -> compare(core));
        Routing routing = files.routing(parts.routings().router().declared(project.name()), declaredRouting);
        routing.routes().stream()
                .filter(route -> !project.outline().routes().containsKey(route.name()))
                .forEach(route ->
                        progress.note("", "route " + route.name() + ": left as it is, since its file was not read"));
        List<ManifestChange.Orphan> orphans = files.orphans();
        Checks checks = new Checks(guard, guard.clashesOf(project));
        Optional<Plan> foreseen = parts.loop()
                .ask((core, _) -> mode == AgentApi.Mode.DRY_RUN
                                || !core.supervisor().goals(project.name()).isEmpty()
                        ? Optional.of(plan(core, project, checks, expected))
                        : Optional.empty());
        if (foreseen.isPresent()) {
            new Foresight(parts, project, foreseen.get()).check(mode != AgentApi.Mode.DRY_RUN, progress);
        }
        parts.routings().foretell(project.name(), routing, progress);
        if (mode == AgentApi.Mode.DRY_RUN) {
            return Changer.rehearsed(project.name(), foreseen.orElseThrow()).withOrphans(orphans);
        }
        Tasks.Work<Changer.Begun> change = () -> new Changer(parts).begin(project.name(), routing, (core, intent) -> {
            Plan plan = plan(
                    core,
                    project,
                    checks,
                    versions(core.vault(), (name, value) -> core.vault().put(name, value, intent)));
            ProjectOutline outline = compare(core).outline(routing);
            OwnerGuard.record(core, project.name(), outline, intent);
            return Map.of(project.name(), plan);
        });
        for (Map.Entry<String, Long> secret : expected.entrySet()) {
            if (parts.loop().ask((core, _) -> core.vault().table().latest(secret.getKey())) < secret.getValue()) {
                change = audited(secret.getKey(), secret.getValue(), change);
            }
        }
        Changer.Begun begun = withAddresses(project, files, change);
        ticket.overtakeEarlier();
        parts.routings().router().awaitDeclared();
        Outcome outcome =
                begun.await(mode == AgentApi.Mode.WAIT, () -> progress).getFirst();
        return (mode == AgentApi.Mode.WAIT ? parts.routings().concluded(outcome, progress) : outcome)
                .withOrphans(orphans);
    }

    /** Addresses are given first, so that what cannot be had refuses the change, and are taken back if it is refused. */
    private Changer.Begun withAddresses(Project project, ManifestChange files, Tasks.Work<Changer.Begun> change)
            throws IOException, InterruptedException {
        Networks networks = parts.containers().fabric();
        Map<InstanceId, ServiceSpec> after = new LinkedHashMap<>(present());
        Set<String> given = project.services().stream().map(ServiceSpec::name).collect(toSet());
        after.keySet().removeIf(id -> given.contains(id.name()) || !files.stays(id.name()));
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

    /** What was found out off the loop, and must still hold on it. */
    private record Checks(OwnerGuard guard, NameClashes clashes) {}

    private Plan plan(Core core, Project project, Checks checks, Map<String, Long> versions) throws IOException {
        checks.guard().confirmUse(core, checks.clashes());
        Plan plan = new Planner(core.supervisor(), project.name())
                .up(
                        project.manifest().toString(),
                        project.services().stream()
                                .map(spec -> spec.bound(use -> requireNonNull(versions.get(use.source()))))
                                .toList(),
                        compare(core)::stays);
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

    /** A manifest that was admitted in place of another succeeds that one, whatever its file is called. */
    private ManifestChange compare(Core core) throws IOException {
        return new ManifestChange(
                OwnerGuard.ownerOf(core, declared.name()).orElse(null),
                declared.outline(),
                core.supervisor().goals(declared.name()),
                new ManifestChange.Scope(reach.whole(), reach.removeOrphans(), true));
    }
}
