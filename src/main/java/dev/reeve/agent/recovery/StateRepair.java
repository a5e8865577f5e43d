package dev.reeve.agent.recovery;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.loop.Assignments;
import dev.reeve.agent.loop.PendingAllocation;
import dev.reeve.agent.recovery.RepairReport.RestoredStore;
import dev.reeve.agent.store.AgentStore;
import dev.reeve.agent.store.OpenStoreFiles;
import dev.reeve.agent.store.StoreRestoration;
import dev.reeve.agent.store.StoreRestoration.Source;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.core.lifecycle.StoredInstance;
import dev.reeve.core.planning.OutdatedGoals;
import dev.reeve.driver.common.ContainerStore;
import dev.reeve.host.daemon.DaemonProcess;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.run.StoredRuns;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Repairs a home's state so that an agent can start, without stopping or deleting anything. It touches no service. */
public final class StateRepair {
    private final ReeveHome home;
    private final StateCheck check;
    private final @Nullable Path from;
    private final List<String> faults = new ArrayList<>();
    private final List<String> lost = new ArrayList<>();
    private final List<String> setAside = new ArrayList<>();

    /** {@code from} is a copy of the store to restore, even if the current store is intact. */
    public StateRepair(ReeveHome home, @Nullable Path from) {
        this.home = home;
        this.check = new StateCheck(home);
        this.from = from;
    }

    /** An agent may be running. Throws for a fault that a repair cannot fix, such as a newer format. */
    public boolean isNeeded() throws IOException {
        boolean needed = check.storeFault().isPresent();
        needed |= !check.damagedFiles().isEmpty();
        if (from != null) {
            StoreRestoration.expectStoreIn(from, check.files());
        }
        return needed || from != null;
    }

    /** No agent may be running, and none starts meanwhile. */
    public RepairReport run(OpenStoreFiles open) throws IOException {
        try (DaemonProcess _ = DaemonProcess.claim(home.daemon("agent"))) {
            Optional<String> fault = check.storeFault()
                    .or(() -> Optional.ofNullable(from).map(file -> home.store() + " is to be replaced by " + file));
            fault.ifPresent(faults::add);
            RestoredStore store = fault.isPresent() ? restore(open) : null;
            for (StateCheck.DamagedFile damaged : check.damagedFiles()) {
                faults.add(damaged.fault());
                lost.add(damaged.loss());
                check.files().setAside(damaged.files()).ifPresent(directory -> setAside.add(directory.toString()));
            }
            return new RepairReport(
                    faults, store, lost, setAside.stream().distinct().toList());
        }
    }

    private RestoredStore restore(OpenStoreFiles open) throws IOException {
        List<FoundRun> runs = StoredRuns.in(home.state());
        try (StoreRestoration restoration = new StoreRestoration(check.files(), open, from)) {
            Optional<Source> source = restoration.source();
            boolean current = source.filter(Source::current).isPresent();
            RestoredStore restored;
            try (AgentStore store = restoration.open()) {
                List<Goal> stopped = current ? List.of() : reconcile(store, runs);
                restored = describe(store, source, stopped, runs);
            }
            restoration.install().ifPresent(directory -> setAside.add(directory.toString()));
            recordLosses(source, restoration.rejections());
            return restored;
        }
    }

    /** Removes from an outdated store anything that would undo a later change. Returns the goals that it stopped. */
    private List<Goal> reconcile(AgentStore store, List<FoundRun> runs) throws IOException {
        AgentStore.Contents stored = store.load();
        OutdatedGoals goals = OutdatedGoals.compare(stored.goals(), runs);
        WriteBatch batch = new WriteBatch();
        goals.stopped().forEach(batch::put);
        Set<ServiceId> dropped = goals.dropped().stream().map(Goal::id).collect(toSet());
        dropped.forEach(batch::forget);
        Set<InstanceId> present = runs.stream().map(FoundRun::id).collect(toSet());
        for (StoredInstance instance : stored.instances()) {
            InstanceId id = instance.id();
            if (dropped.contains(id.service()) && !present.contains(id)) {
                batch.forget(id);
                batch.release(id);
            }
        }
        // Data that was due to be deleted may have been created again since.
        store.owners().deletions().forEach(project -> batch.deleteData(project, false));
        // Otherwise the next agent would treat this as a reboot, and stop what does not start by itself.
        if (runs.stream().anyMatch(run -> !run.hasEnded())) {
            batch.bootedIn(CurrentProcess.bootId());
        }

        resetAssignments(new Assignments(stored.fleet(), _ -> {}), runs, batch);
        store.saveDurably(batch, new WriteBatch());
        return goals.stopped();
    }

    /**
     * Drops the assignments, which may be outdated, so that the fleet sends them again. The projects and volumes of the
     * fleet's runs are marked as its own. Otherwise the node would treat them as local, and refuse their assignments.
     */
    private void resetAssignments(Assignments assignments, List<FoundRun> runs, WriteBatch batch) throws IOException {
        assignments.dropAll(batch);
        for (FoundRun run : runs) {
            if (PendingAllocation.isFleetRevision(run.revision())) {
                Collection<String> volumes = ContainerStore.volumesOf(home, LaunchRecord.nameOf(run.id()));
                assignments.setOwned(List.of(run.id().project()), volumes, true, batch);
            }
        }
    }

    private static RestoredStore describe(
            AgentStore store, Optional<Source> source, List<Goal> stopped, List<FoundRun> runs) throws IOException {
        Set<ServiceId> known = store.load().goals().stream().map(Goal::id).collect(toSet());
        return new RestoredStore(
                source.map(Source::name).orElse(null),
                source.map(Source::written).orElse(null),
                source.filter(Source::current).isPresent(),
                names(known.stream()),
                names(stopped.stream().map(Goal::id)),
                names(runs.stream().map(run -> run.id().service()).filter(service -> !known.contains(service))),
                store.secrets().names());
    }

    private static List<String> names(Stream<ServiceId> services) {
        return services.map(ServiceId::qualifiedName).distinct().sorted().toList();
    }

    private void recordLosses(Optional<Source> source, List<String> rejections) {
        if (source.isEmpty()) {
            lost.add("what each service is to run, the secrets and the events, since there is no usable copy"
                    + (rejections.isEmpty() ? "" : " (" + String.join("; ", rejections) + ")")
                    + "; run `reeve secret set` for each secret that was set by hand, and `reeve up` in each project");
            return;
        }
        if (!source.get().current()) {
            lost.add(
                    "any change made after that was written; check `reeve secret ls`, and run `reeve up` in each project");
        }
        if (!source.get().hasEvents()) {
            lost.add("the events, which were damaged");
        } else if (source.get().name().equals(check.files().copy().toString())) {
            lost.add("events, beyond the last " + StoreRestoration.EVENTS_IN_COPY + " before the copy was made");
        }
    }
}
