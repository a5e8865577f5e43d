package dev.reeve.agent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.ManifestChange;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.core.lifecycle.ResourceNameConflicts;
import dev.reeve.host.image.ImageSession;
import dev.reeve.host.network.Networks;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** One {@code up}: it fetches the programs and images, gives the secrets their versions, and then changes the goals. */
record UpOperation(Parts parts, Actor who, Project declared, AgentApi.Reach reach, PendingUps.Ticket ticket) {
    ChangeResult run(AgentApi.Mode mode, AgentApi.Progress progress) throws IOException, InterruptedException {
        boolean hasImages = declared.services().stream().anyMatch(spec -> spec.usesImage());
        try (ImageSession images = parts.containers().store().begin(reach.images())) {
            return run(new ImageResolver(parts.containers(), images), mode, progress);
        } finally {
            if (hasImages && mode != AgentApi.Mode.DRY_RUN) {
                parts.containers().tidy(Set.of()).forEach(eviction -> progress.note("", eviction));
            }
        }
    }

    private ChangeResult run(ImageResolver images, AgentApi.Mode mode, AgentApi.Progress progress)
            throws IOException, InterruptedException {
        OwnershipCheck guard =
                OwnershipCheck.admitting(parts, declared, reach.takeOver(), progress); // before a long download
        Map<String, Long> expected = parts.loop().ask((core, _) -> versions(core.vault(), core.vault()::versionFor));
        boolean onlyLookUp = mode == AgentApi.Mode.DRY_RUN;
        ProjectInstaller installs = parts.installs().forCaller(reach.images().environment());
        RoutingSpec declaredRouting = parts.routeOperations().prepare(declared, installs, onlyLookUp, progress);
        Project project = images.pin(installs.pin(declared, onlyLookUp, progress), onlyLookUp, progress);
        ManifestChange files = parts.loop().ask((core, _) -> compare(core));
        RoutingSpec routing = files.routing(parts.routeOperations().router().declared(project.name()), declaredRouting);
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
            new PlanValidator(parts, project, foreseen.get()).check(mode != AgentApi.Mode.DRY_RUN, progress);
        }
        parts.routeOperations().foretell(project.name(), routing, progress);
        if (mode == AgentApi.Mode.DRY_RUN) {
            return ChangeExecutor.rehearsed(project.name(), foreseen.orElseThrow())
                    .withOrphans(orphans);
        }
        BackgroundTasks.Work<ChangeExecutor.Begun> change =
                () -> new ChangeExecutor(parts).begin(project.name(), routing, (core, intent) -> {
                    Plan plan = plan(
                            core,
                            project,
                            checks,
                            versions(core.vault(), (name, value) -> core.vault().put(name, value, intent)));
                    ProjectOutline outline = compare(core).outline(routing);
                    OwnershipCheck.record(core, project.name(), outline, intent);
                    return Map.of(project.name(), plan);
                });
        for (Map.Entry<String, Long> secret : expected.entrySet()) {
            if (parts.loop().ask((core, _) -> core.vault().table().latest(secret.getKey())) < secret.getValue()) {
                change = audited(secret.getKey(), secret.getValue(), change);
            }
        }
        ChangeExecutor.Begun begun = withAddresses(project, files, change);
        ticket.overtakeEarlier();
        parts.routeOperations().router().awaitDeclared();
        ChangeResult outcome =
                begun.await(mode == AgentApi.Mode.WAIT, () -> progress).getFirst();
        return (mode == AgentApi.Mode.WAIT ? parts.routeOperations().concluded(outcome, progress) : outcome)
                .withOrphans(orphans);
    }

    /** Addresses are given first, so that what cannot be had refuses the change, and are taken back if it is refused. */
    private ChangeExecutor.Begun withAddresses(
            Project project, ManifestChange files, BackgroundTasks.Work<ChangeExecutor.Begun> change)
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
            ChangeExecutor.Begun begun = change.run();
            stored = true;
            return begun;
        } catch (IOException failure) {
            throw new RefusedException(
                    ErrorCode.CONFLICT, "Nothing was changed, because " + Errno.explain(failure) + ".");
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

    private BackgroundTasks.Work<ChangeExecutor.Begun> audited(
            String secret, long version, BackgroundTasks.Work<ChangeExecutor.Begun> change) {
        return () -> parts.audit()
                .record(
                        AuditLog.Act.of(who, "secret_set", secret),
                        change,
                        _ -> new AuditLog.Result(null, "version " + version + ", by up"));
    }

    private interface Versioning {
        long of(String name, SecretValue value) throws IOException;
    }

    /** Of the secrets that services get, by their stored names. */
    private Map<String, Long> versions(AgentVault vault, Versioning versioning) throws IOException {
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
    private record Checks(OwnershipCheck guard, ResourceNameConflicts clashes) {}

    private Plan plan(AgentState core, Project project, Checks checks, Map<String, Long> versions) throws IOException {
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
                    ErrorCode.CONFLICT,
                    "Nothing was changed, because a later command changed " + project.name()
                            + " during the download. What was downloaded is kept.");
        }
        return plan;
    }

    /** A manifest that was admitted in place of another succeeds that one, whatever its file is called. */
    private ManifestChange compare(AgentState core) throws IOException {
        return new ManifestChange(
                OwnershipCheck.ownerOf(core, declared.name()).orElse(null),
                declared.outline(),
                core.supervisor().goals(declared.name()),
                new ManifestChange.Scope(reach.whole(), reach.removeOrphans(), true));
    }
}
