package dev.reeve.runtime.shim;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.Found;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.runtime.Usage;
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

/** Starts a shim for each run, and keeps one folder for each instance, by which a later agent finds it. */
public final class Runs implements Stage.Peers {
    /**
     * Where the runs are kept.
     *
     * @param furnishers by the name of a runtime
     */
    public record Setting(
            Facilities facilities,
            Path folder,
            Function<InstanceId, Path> logFolder,
            String bootId,
            Function<String, Furnisher> furnishers) {
        Path instances() {
            return folder.resolve("instances");
        }

        Path folderOf(InstanceId id) {
            return instances().resolve(id.toString());
        }

        Furnisher furnisherOf(RunNote note) {
            return furnishers.apply(note.runtime());
        }

        /** Removes what was made for a run that is over. Its files go last, since they mark it as not yet cleared. */
        void clearAway(RunNote note) throws IOException, InterruptedException {
            if (note.bootId().equals(bootId)) {
                note.removeCgroups();
            }
            furnisherOf(note).clearAway(note);
            note.removeFiles();
        }
    }

    private final Setting setting;
    private final Consumer<Report> reports;
    private final Map<InstanceId, ShimLink> links = new ConcurrentHashMap<>();

    public Runs(Setting setting, Consumer<Report> reports) {
        this.setting = setting;
        this.reports = reports;
    }

    /** See {@link ServiceRuntime#recover}. */
    public List<Found> recover() throws IOException {
        List<Found> found = new ArrayList<>();
        Map<InstanceId, RunNote> adopted = new HashMap<>();
        for (Path folder : Folders.list(setting.instances())) {
            Optional<InstanceId> id = InstanceId.parse(folder.getFileName().toString());
            if (id.isPresent()) {
                inspect(id.get(), adopted).ifPresent(found::add);
            }
        }
        // Only now, so that a record of a newer format leaves all of them untouched.
        adopted.values().forEach(note -> setting.furnisherOf(note).adopt(note));
        adopted.forEach((id, note) -> watch(id, note.run(), link -> link.follow(note)));
        return found;
    }

    private Optional<Found> inspect(InstanceId id, Map<InstanceId, RunNote> adopted) throws IOException {
        ShimStatus status;
        RunNote note;
        boolean shimGone;
        try (RunRecord record = RunRecord.open(setting.folderOf(id))) {
            shimGone = record.tryLock();
            status = record.status();
            note = record.note();
        }
        status.refuseNewer(RunRecord.file(setting.folderOf(id)));
        if (note.run() == 0 && shimGone) {
            forget(id);
            return Optional.empty();
        }
        List<Report> past = new ArrayList<>();
        boolean thisBoot = note.bootId().equals(setting.bootId());
        if (thisBoot) {
            past.addAll(status.progress(id, note));
        }
        boolean clean = status.is("ended") && !note.cgroups().exist();
        if (shimGone
                && (clean || !thisBoot)
                && !note.leftFiles()
                && !setting.furnisherOf(note).hasLeftovers(note)) {
            Optional<Ending> ending =
                    thisBoot ? status.ending(note) : status.ownExit(note).map(Ending.class::cast);
            past.add(new Report.Ended(id, note.run(), ending.orElseGet(Ending.Vanishing::new)));
        } else {
            if (thisBoot && shimGone && status.main().isPresent() && !status.is("ended")) {
                past.add(new Report.Exited(id, note.run(), status.ending(note).orElseGet(Ending.Loss::new)));
            }
            adopted.put(id, note);
        }
        return Optional.of(new Found(id, note.run(), note.revision(), note.fingerprint(), past));
    }

    /** See {@link ServiceRuntime#start}. */
    public void start(
            Effect.Launch launch, Map<String, SecretValue> secrets, Supplier<Optional<Ending.Refusal>> objection) {
        watch(
                launch.id(),
                launch.run(),
                link -> new Launch(launch, secrets, setting, this).seeThrough(link, objection));
    }

    private interface Course {
        Ending run(ShimLink link) throws InterruptedException;
    }

    private void watch(InstanceId id, long run, Course course) {
        ShimLink link = new ShimLink(id, run, setting, reports);
        links.put(id, link);
        Thread.ofVirtual().name("run " + id).start(() -> {
            try {
                Ending ending = course.run(link);
                links.remove(id, link);
                link.close(ending);
                reports.accept(new Report.Ended(id, link.run(), ending));
            } catch (InterruptedException shutdown) {
                Thread.currentThread().interrupt();
            }
        });
    }

    void stop(InstanceId id, long run) {
        tell(id, run, ShimLink::stop);
    }

    /** Stops whichever run it has, and returns when that is gone. */
    public void end(InstanceId id) {
        ShimLink link = links.get(id);
        if (link != null) {
            link.stop();
            link.awaitEnd();
        }
    }

    public void signal(InstanceId id, long run, Signal signal) {
        tell(id, run, link -> link.signal(signal));
    }

    /** On a thread of its own, because a frozen shim takes no orders. */
    private void tell(InstanceId id, long run, Consumer<ShimLink> order) {
        ShimLink link = links.get(id);
        if (link != null && link.run() == run) {
            Thread.startVirtualThread(() -> order.accept(link));
        }
    }

    /** Waits for a launch that is under way. */
    @Override
    public Live live(InstanceId id) throws IOException, InterruptedException {
        return Optional.ofNullable(links.get(id))
                .orElseThrow(() -> new IOException("it is no longer running"))
                .live();
    }

    /** Its last run must have ended. */
    public void forget(InstanceId id) throws IOException {
        Folders.removeFlat(setting.folderOf(id));
    }

    Optional<Usage> usage(InstanceId id) {
        return Optional.ofNullable(links.get(id)).flatMap(ShimLink::usage);
    }
}
