package dev.reeve.runtime.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.Found;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Account;
import dev.reeve.linux.Folders;
import dev.reeve.linux.HostProgram;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.runtime.ServiceRuntime;
import dev.reeve.runtime.Usage;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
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
public final class ProcessRuntime implements ServiceRuntime {
    /**
     * What the runtime needs of its machine.
     *
     * @param instances the folder of the instances' folders
     * @param cgroupName that of the folder of their cgroups, which no other agent's may share
     * @param descriptors the limit for a service that declares none, since the agent has raised its own
     */
    public record Setting(
            Path shim,
            Path instances,
            Function<InstanceId, Path> logFolder,
            String cgroupName,
            boolean askSystemd,
            String bootId,
            Ulimit descriptors) {

        Path folderOf(InstanceId id) {
            return instances.resolve(id.toString());
        }
    }

    private final Setting setting;
    private final Consumer<Report> reports;
    private final Map<InstanceId, ShimLink> links = new ConcurrentHashMap<>();
    private final Spawners spawners;

    public ProcessRuntime(Setting setting, Consumer<Report> reports) {
        this.setting = setting;
        this.reports = reports;
        this.spawners = new Spawners(setting.shim(), setting.cgroupName(), setting.askSystemd());
    }

    /** Where new runs' cgroups go; empty before the first launch, and where there can be none. */
    public Optional<Path> cgroupFolder() {
        return spawners.cgroupFolder();
    }

    @Override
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
        if (status.version() > ShimRequest.PROTOCOL_VERSION) {
            throw new IOException(
                    RunRecord.file(setting.folderOf(id)) + " was written by a newer Reeve. Use that version");
        }
        if (note.run() == 0 && shimGone) {
            destroy(id);
            return Optional.empty();
        }
        List<Report> past = new ArrayList<>();
        boolean thisBoot = note.bootId().equals(setting.bootId());
        if (thisBoot) {
            past.addAll(status.progress(id, note));
        }
        boolean clean = status.is("ended") && !note.cgroups().exist();
        if (shimGone && (clean || !thisBoot)) {
            past.add(new Report.Ended(id, note.run(), status.ending(note).orElseGet(Ending.Vanishing::new)));
        } else {
            if (shimGone && status.main().isPresent() && !status.is("ended")) {
                past.add(new Report.Exited(id, note.run(), status.ending(note).orElseGet(Ending.Loss::new)));
            }
            adopted.put(id, note);
        }
        return Optional.of(new Found(id, note.run(), note.revision(), past));
    }

    @Override
    public void start(Effect.Launch launch, Supplier<Optional<Ending.Refusal>> objection) {
        watch(launch.id(), launch.run(), link -> {
            Optional<Ending.Refusal> refusal = objection.get();
            return refusal.isPresent()
                    ? refusal.get()
                    : new Launch(launch, setting, spawners.choose(launch.spec().limits())).seeThrough(link);
        });
    }

    private interface Course {
        Ending run(ShimLink link) throws InterruptedException;
    }

    private void watch(InstanceId id, long run, Course course) {
        ShimLink link = new ShimLink(id, setting.folderOf(id), run, setting.bootId(), reports);
        links.put(id, link);
        Thread.ofVirtual().name("run " + id).start(() -> {
            try {
                Ending ending = course.run(link);
                links.remove(id, link);
                reports.accept(new Report.Ended(id, link.run(), ending));
            } catch (InterruptedException shutdown) {
                Thread.currentThread().interrupt();
            }
        });
    }

    @Override
    public void stop(InstanceId id, long run) {
        tell(id, run, ShimLink::stop);
    }

    @Override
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

    @Override
    public CommandResult exec(InstanceId id, ServiceSpec spec, CommandLine command)
            throws IOException, InterruptedException {
        ShimRequest request;
        try {
            request = new ShimRequest(id, spec.process(), command, setting.descriptors());
        } catch (Account.UnusableException unusable) {
            throw new IOException(unusable.getMessage(), unusable);
        }
        Process shim = HostProgram.start(List.of(setting.shim().toString(), "probe", id.toString()), Map.of());
        // The shim kills the command when its input closes, whether here or by the agent's death.
        try (OutputStream _ = shim.getOutputStream();
                InputStream output = shim.getInputStream();
                InputStream errors = shim.getErrorStream()) {
            request.sendTo(shim);
            int code = shim.waitFor();
            String refusal = new String(errors.readAllBytes(), UTF_8).strip();
            if (refusal.startsWith("step=")) {
                throw new IOException(ShimStatus.refusal(
                                Pairs.parse(refusal, " "),
                                command.arguments().getFirst(),
                                spec.process().workingDir())
                        .reason());
            }
            return new CommandResult(code, new String(output.readAllBytes(), UTF_8) + refusal);
        }
    }

    @Override
    public void destroy(InstanceId id) throws IOException {
        Folders.removeFlat(setting.folderOf(id));
    }

    @Override
    public Optional<Usage> usage(InstanceId id) {
        return Optional.ofNullable(links.get(id)).flatMap(ShimLink::usage);
    }
}
