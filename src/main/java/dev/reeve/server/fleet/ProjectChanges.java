package dev.reeve.server.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.NoticeFormatter;
import dev.reeve.api.ProjectInfo;
import dev.reeve.api.wire.Request;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.LifecycleEvent;
import dev.reeve.core.lifecycle.ManifestChange;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.core.lifecycle.Planner;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.FleetSpecValidator;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.SecretSource;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.fleet.ledger.Allocation;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.fleet.ledger.PendingWrites;
import dev.reeve.server.fleet.ledger.ProjectSnapshot;
import dev.reeve.server.fleet.scheduler.ProjectPurge;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.Stream;

/** The commands that change a project's goals. They are planned as on one machine. */
record ProjectChanges(FleetContext services, FleetUser who, AgentApi.Progress progress) {

    ChangeResult up(Request.Up ask) throws IOException, InterruptedException {
        ProjectName.check(ask.project());
        ProjectOutline outline = FleetOwnership.checked(outlineOf(ask));
        ask.specs().forEach(spec -> FleetSpecValidator.check(ask.project(), spec));
        ManifestChange.Scope scope = new ManifestChange.Scope(ask.kept() != null, ask.removeOrphans(), ask.takeOver());
        List<ManifestChange.Orphan> orphans = new ArrayList<>();
        ChangeResult outcome = carryOut("up", ask.project(), ask.mode(), (ledger, now) -> {
            FleetOwnership ownership = new FleetOwnership(ledger, ask.project());
            ownership.admit(outline, ask.specs(), ask.takeOver(), now);
            ManifestChange files =
                    new ManifestChange(ownership.owner().orElse(null), outline, ownership.goals(), scope);
            orphans.clear(); // a transaction may be tried again
            orphans.addAll(files.orphans());
            ownership.record(files.outline(RoutingSpec.NONE));
            List<ServiceSpec> specs = new ArrayList<>();
            for (ServiceSpec spec : ask.specs()) {
                specs.add(completed(ledger, ask, spec, now));
            }
            return planner(ledger, ask.project()).up(outline.manifest(), specs, files::stays);
        });
        return outcome.withOrphans(orphans);
    }

    /** A command of an earlier build names only its first file, and all its services are taken to come from that. */
    private static ProjectOutline outlineOf(Request.Up ask) {
        if (ask.outline() != null) {
            return ask.outline();
        }
        ProjectOutline sent = ProjectOutline.of(ask.owner(), ask.specs(), ask.owner());
        Map<String, String> defined = new TreeMap<>(sent.services());
        Stream.ofNullable(ask.kept()).flatMap(Set::stream).forEach(name -> defined.put(name, ask.owner()));
        return new ProjectOutline(sent.manifest(), sent.files(), defined, sent.routes(), sent.volumes());
    }

    /** With the versions of its secrets, and a memory limit. One that runs keeps the default that it was given. */
    private ServiceSpec completed(Ledger ledger, Request.Up ask, ServiceSpec spec, MonotonicTime now)
            throws IOException {
        Map<String, Long> versions = new HashMap<>();
        for (SecretUse use : spec.provisions().secrets()) {
            String value =
                    SecretSource.isExternal(use.source()) ? null : ask.secrets().get(use.source());
            long before = FleetVault.latest(ledger, use.source())
                    .map(LedgerRecords.SealedSecret::version)
                    .orElse(0L);
            long version = value == null
                    ? FleetVault.require(ledger, use.source()).version()
                    : services.vault().put(ledger, use.source(), SecretValue.ofBase64(value), now);
            if (version > before) {
                who.audit(ledger, now, "secret_set", use.source() + " version " + version + ", by up");
            }
            versions.put(use.source(), version);
        }
        for (Mount.Named volume : FleetSpecs.volumes(spec)) {
            if (volume.external() && ledger.volumes.find(volume.name()).isEmpty()) {
                throw new RefusedException(
                        ErrorCode.UNAVAILABLE,
                        spec.name() + " cannot run: " + Volumes.absence(volume.name()) + ". Nothing was changed.");
            }
        }
        ServiceSpec bound = spec.bound(use -> requireNonNull(versions.get(use.source())));
        return FleetSpecs.limited(
                bound,
                ledger.goals
                        .find(ProjectSnapshot.key(new ServiceId(ask.project(), spec.name())))
                        .filter(goal -> bound.changesSince(goal.spec()).isEmpty())
                        .map(goal -> goal.spec().limits().memory())
                        .orElse(services.settings().defaultMemory()));
    }

    ChangeResult change(String action, String project, AgentApi.Mode mode, Function<Planner, Plan> command)
            throws IOException, InterruptedException {
        return carryOut(action, project, mode, (ledger, _) -> command.apply(existing(ledger, project)));
    }

    ChangeResult down(Request.Down ask, FleetVolumes volumes) throws IOException, InterruptedException {
        String project = ProjectName.check(ask.project());
        ChangeResult outcome =
                carryOut(ask.deleteData() ? "down_with_data" : "down", project, AgentApi.Mode.WAIT, (ledger, _) -> {
                    // The goals of a faulty project are never read. A refusal undoes the purge.
                    Optional<Plan> purged = ledger.faultOf(project).map(_ -> ProjectPurge.apply(ledger, project));
                    FleetOwnership ownership = new FleetOwnership(ledger, project);
                    if (ask.deleteData()) {
                        ownership.permitDeletion(requireNonNullElse(ask.requester(), Requester.BY_NAME));
                    }
                    ownership.owner().ifPresent(ownership::record);
                    return purged.orElseGet(() -> planner(ledger, project).down());
                });
        while (outcome.ok()) {
            Future<Boolean> change = services.loop().nextChange();
            if (services.loop()
                    .read((ledger, _) -> !ledger.goals.keys(project + "/").isEmpty()
                            || ledger.allocations.under(project + "/").stream()
                                    .noneMatch(left -> ledger.isHeard(left.node())))) {
                break;
            }
            BackgroundTasks.awaitDone(change, Duration.ofSeconds(1));
        }
        services.loop()
                .read((ledger, _) -> ledger.allocations.under(project + "/").stream()
                        .filter(Allocation::retired)
                        .map(Allocation::node)
                        .distinct()
                        .toList())
                .forEach(node -> progress.note(
                        "", node + " is out of contact; what it has of " + project + " stops when it is back"));
        return outcome.ok() && ask.deleteData() ? outcome.withData(volumes.deleteDataOf(project)) : outcome;
    }

    /** An update that it finds undone is taken to be this change's. */
    ChangeResult await(Request.Await ask) throws IOException, InterruptedException {
        Plan plan = new Plan(List.of(), ask.steps());
        return services.loop()
                .read((ledger, now) -> FleetChangeWaiter.of(services, who, ledger, ask.project(), plan, now))
                .resumed()
                .outcome(true, progress);
    }

    private ChangeResult carryOut(String action, String project, AgentApi.Mode mode, LedgerLoop.Task<Plan> planning)
            throws IOException, InterruptedException {
        if (mode == AgentApi.Mode.DRY_RUN) {
            return services.loop().read((ledger, now) -> {
                try {
                    return new ChangeResult(
                            project, true, planning.run(ledger, now).steps(), List.of(), List.of());
                } finally {
                    ledger.pendingWrites().undo(PendingWrites.Mark.START);
                }
            });
        }
        FleetChangeWaiter begun = services.loop().change((ledger, now) -> {
            Plan plan = planning.run(ledger, now);
            List<String> changed = plan.steps().stream()
                    .filter(step -> step.action() != Plan.Action.KEEP)
                    .map(Plan.Step::service)
                    .toList();
            who.audit(ledger, now, action, project + (changed.isEmpty() ? "" : ": " + Values.some(changed)));
            return store(services, who, ledger, project, plan, now);
        });
        return begun.outcome(mode == AgentApi.Mode.WAIT, progress);
    }

    static FleetChangeWaiter store(
            FleetContext services, FleetUser who, Ledger ledger, String project, Plan plan, MonotonicTime now) {
        boolean wasWanted = isWanted(ledger, project);
        plan.goals().forEach(goal -> ledger.goals.put(ProjectSnapshot.key(goal.id()), goal));
        ledger.obstacles.remove(project); // the scheduler finds those that remain
        ledger.unsettled().add(project);
        if (!wasWanted && isWanted(ledger, project)) {
            ledger.boots.put(project, new LedgerRecords.Booting(0, false));
            ledger.pendingWrites()
                    .add(NoticeFormatter.event(
                            new LifecycleEvent.BootStarted(project, "on request"), Fleet.instant(now)));
        } else if (plan.steps().stream()
                .anyMatch(step -> step.action() == Plan.Action.STOP || step.action() == Plan.Action.REMOVE)) {
            ledger.boots.remove(project);
        }
        return FleetChangeWaiter.of(services, who, ledger, project, plan, now);
    }

    private static boolean isWanted(Ledger ledger, String project) {
        return ledger.goals.under(project + "/").stream().anyMatch(goal -> goal.desire() == Goal.Desire.RUNNING);
    }

    static Planner existing(Ledger ledger, String project) {
        if (ledger.goals.keys(ProjectName.check(project) + "/").isEmpty()) {
            throw ProjectInfo.notUp(project, ledger.projects());
        }
        return planner(ledger, project);
    }

    static Planner planner(Ledger ledger, String project) {
        ProjectSnapshot snapshot = ProjectSnapshot.of(ledger, project);
        return new Planner(project, snapshot.goals(), snapshot.reconciler().views());
    }
}
