package dev.reeve.host.shim;

import dev.reeve.api.ResourceUsage;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Starts a shim for each run, and keeps one directory for each instance, by which a later agent finds it. */
public final class ShimRuns implements RunContext.Peers {
    /**
     * Where the runs are kept.
     *
     * @param furnishers by the name of a runtime
     */
    public record Setting(
            HostCapabilities facilities,
            Path folder,
            Function<InstanceId, Path> logFolder,
            String bootId,
            Function<String, RunPreparer> furnishers) {
        Path instances() {
            return folder.resolve("instances");
        }

        Path directoryOf(InstanceId id) {
            return instances().resolve(id.toString());
        }

        public RunPreparer furnisherOf(LaunchRecord note) {
            return furnishers.apply(note.runtime());
        }

        /** Removes what was made for a run that is over. Its files go last, since they mark it as not yet cleared. */
        public void clearAway(LaunchRecord note) throws IOException, InterruptedException {
            if (note.bootId().equals(bootId)) {
                note.removeCgroups();
            }
            furnisherOf(note).clearAway(note);
            note.removeFiles();
        }
    }

    private final Setting setting;
    private final Consumer<RunEvent> reports;
    private final Map<InstanceId, ShimConnection> links = new ConcurrentHashMap<>();

    public ShimRuns(Setting setting, Consumer<RunEvent> reports) {
        this.setting = setting;
        this.reports = reports;
    }

    /** See {@link ServiceRuntime#recover}. */
    public List<FoundRun> recover() throws IOException {
        List<FoundRun> found = new ArrayList<>();
        Map<InstanceId, LaunchRecord> adopted = new HashMap<>();
        for (Path directory : Directories.list(setting.instances())) {
            Optional<InstanceId> id = InstanceId.parse(directory.getFileName().toString());
            if (id.isPresent()) {
                inspect(id.get(), adopted).ifPresent(found::add);
            }
        }
        // Only now, so that a record of a newer format leaves all of them untouched.
        adopted.values().forEach(note -> setting.furnisherOf(note).adopt(note));
        adopted.forEach((id, note) -> watch(id, note.run(), link -> link.follow(note)));
        return found;
    }

    private Optional<FoundRun> inspect(InstanceId id, Map<InstanceId, LaunchRecord> adopted) throws IOException {
        ShimStatus status;
        LaunchRecord note;
        boolean shimGone;
        try (RunRecord record = RunRecord.open(setting.directoryOf(id))) {
            shimGone = record.tryLock();
            status = record.status();
            note = record.note();
        }
        status.refuseNewer(RunRecord.file(setting.directoryOf(id)));
        if (note.run() == 0 && shimGone) {
            forget(id);
            return Optional.empty();
        }
        List<RunEvent> past = new ArrayList<>();
        boolean thisBoot = note.bootId().equals(setting.bootId());
        if (thisBoot) {
            past.addAll(status.progress(id, note));
        }
        boolean clean = status.is("ended") && !note.cgroups().exist();
        if (shimGone
                && (clean || !thisBoot)
                && !note.leftFiles()
                && !setting.furnisherOf(note).hasLeftovers(note)) {
            Optional<RunOutcome> ending =
                    thisBoot ? status.ending(note) : status.ownExit(note).map(RunOutcome.class::cast);
            past.add(new RunEvent.Ended(id, note.run(), ending.orElseGet(RunOutcome.Vanishing::new)));
        } else {
            if (thisBoot && shimGone && status.main().isPresent() && !status.is("ended")) {
                past.add(new RunEvent.Exited(id, note.run(), status.ending(note).orElseGet(RunOutcome.Loss::new)));
            }
            adopted.put(id, note);
        }
        return Optional.of(new FoundRun(id, note.run(), note.revision(), note.fingerprint(), past));
    }

    /** See {@link ServiceRuntime#start}. */
    public void start(
            Effect.Launch launch, Map<String, SecretValue> secrets, Supplier<Optional<RunOutcome.Refusal>> objection) {
        watch(
                launch.id(),
                launch.run(),
                link -> new RunLauncher(launch, secrets, setting, this).seeThrough(link, objection));
    }

    private interface Course {
        RunOutcome run(ShimConnection link) throws InterruptedException;
    }

    private void watch(InstanceId id, long run, Course course) {
        ShimConnection link = new ShimConnection(id, run, setting, reports);
        links.put(id, link);
        Thread.ofVirtual().name("run " + id).start(() -> {
            try {
                RunOutcome ending = course.run(link);
                links.remove(id, link);
                link.close(ending);
                reports.accept(new RunEvent.Ended(id, link.run(), ending));
            } catch (InterruptedException shutdown) {
                Thread.currentThread().interrupt();
            }
        });
    }

    public void stop(InstanceId id, long run) {
        tell(id, run, ShimConnection::stop);
    }

    /** Stops whichever run it has, and returns when that is gone. */
    public void end(InstanceId id) {
        ShimConnection link = links.get(id);
        if (link != null) {
            link.stop();
            link.awaitEnd();
        }
    }

    public void signal(InstanceId id, long run, Signal signal) {
        tell(id, run, link -> link.signal(signal));
    }

    /** On a thread of its own, because a frozen shim takes no orders. */
    private void tell(InstanceId id, long run, Consumer<ShimConnection> order) {
        ShimConnection link = links.get(id);
        if (link != null && link.run() == run) {
            Thread.startVirtualThread(() -> order.accept(link));
        }
    }

    /** Waits for a launch that is under way. */
    @Override
    public LiveRun live(InstanceId id) throws IOException, InterruptedException {
        return Optional.ofNullable(links.get(id))
                .orElseThrow(() -> new IOException("it is no longer running"))
                .live();
    }

    /** Its last run must have ended. */
    public void forget(InstanceId id) throws IOException {
        Directories.removeFlat(setting.directoryOf(id));
    }

    public Optional<ResourceUsage> usage(InstanceId id) {
        return Optional.ofNullable(links.get(id)).flatMap(ShimConnection::usage);
    }
}
