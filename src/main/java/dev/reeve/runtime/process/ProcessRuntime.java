package dev.reeve.runtime.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.Found;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Account;
import dev.reeve.linux.Cgroup;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.linux.HostProgram;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.runtime.ServiceRuntime;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts a shim for each run, and keeps one folder for each instance, by which a later agent finds it. */
public final class ProcessRuntime implements ServiceRuntime {
    private static final Logger LOG = LoggerFactory.getLogger(ProcessRuntime.class);
    private static final int TOKEN_BYTES = 16;

    /**
     * What the runtime needs of its machine.
     *
     * @param instances the folder of the instances' folders
     * @param cgroups the folder of their cgroups; empty where none can be had
     * @param descriptors the limit for a service that declares none, since the agent has raised its own
     */
    public record Setting(
            Path shim,
            Path instances,
            Function<InstanceId, Path> logFolder,
            Optional<Path> cgroups,
            String bootId,
            Ulimit descriptors) {}

    private final Setting setting;
    private final Consumer<Report> reports;
    private final Map<InstanceId, ShimLink> links = new ConcurrentHashMap<>();
    private final Spawner spawner;

    public ProcessRuntime(Setting setting, Consumer<Report> reports) {
        this.setting = setting;
        this.reports = reports;
        this.spawner = new Spawner(setting.shim());
    }

    @Override
    public List<Found> recover() throws IOException {
        List<Found> found = new ArrayList<>();
        Map<InstanceId, ShimLink> adopted = new HashMap<>();
        for (Path folder : Folders.list(setting.instances())) {
            Optional<InstanceId> id = InstanceId.parse(folder.getFileName().toString());
            if (id.isPresent()) {
                inspect(id.get(), adopted).ifPresent(found::add);
            }
        }
        // Only now, so that a record of a newer format leaves all of them untouched.
        adopted.forEach((id, link) -> watch(id, link, link::follow));
        return found;
    }

    private Optional<Found> inspect(InstanceId id, Map<InstanceId, ShimLink> adopted) throws IOException {
        ShimStatus status;
        RunNote note;
        boolean shimGone;
        try (RunRecord record = RunRecord.open(folderOf(id))) {
            shimGone = record.tryLock();
            status = record.status();
            note = record.note();
        }
        if (status.version() > ShimRequest.PROTOCOL_VERSION) {
            throw new IOException(RunRecord.file(folderOf(id)) + " was written by a newer Reeve. Use that version");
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
        boolean clean = status.is("ended")
                && note.cgroup().filter(cgroup -> Files.exists(cgroup.folder())).isEmpty();
        if (shimGone && (clean || !thisBoot)) {
            past.add(new Report.Ended(id, note.run(), status.ending(note).orElseGet(Ending.Vanishing::new)));
        } else {
            if (shimGone && status.main().isPresent() && !status.is("ended")) {
                past.add(new Report.Exited(id, note.run(), status.ending(note).orElseGet(Ending.Loss::new)));
            }
            adopted.put(id, new ShimLink(id, folderOf(id), note, setting.bootId(), reports));
        }
        return Optional.of(new Found(id, note.run(), note.revision(), past));
    }

    @Override
    public void start(Effect.Launch launch) {
        InstanceId id = launch.id();
        ProcessSpec spec = launch.spec().process();
        byte[] token = new byte[TOKEN_BYTES];
        ThreadLocalRandom.current().nextBytes(token);
        RunNote note = new RunNote(
                launch.run(),
                launch.revision(),
                setting.bootId(),
                HexFormat.of().formatHex(token),
                setting.cgroups().map(subtree -> new Cgroup(subtree.resolve("run." + id))),
                spec.stopSignal(),
                spec.stopGracePeriod(),
                spec.command().arguments().getFirst(),
                spec.workingDir());
        ShimLink link = new ShimLink(id, folderOf(id), note, setting.bootId(), reports);
        watch(id, link, () -> launchAndFollow(id, spec, note, link));
    }

    private interface Course {
        Ending run() throws InterruptedException;
    }

    private void watch(InstanceId id, ShimLink link, Course course) {
        links.put(id, link);
        Thread.ofVirtual().name("run " + id).start(() -> {
            try {
                Ending ending = course.run();
                links.remove(id, link);
                reports.accept(new Report.Ended(id, link.run(), ending));
            } catch (InterruptedException shutdown) {
                Thread.currentThread().interrupt();
            }
        });
    }

    private Ending launchAndFollow(InstanceId id, ProcessSpec spec, RunNote note, ShimLink link)
            throws InterruptedException {
        String trouble;
        try {
            ShimRequest request = new ShimRequest(id, spec, spec.command(), setting.descriptors());
            request.supervise(spec, note, folderOf(id), setting.logFolder().apply(id), announce(id, note));
            trouble = spawn(note, request);
        } catch (Account.UnusableException unusable) {
            // Its directory service may be late, as anything may at boot.
            return new Ending.Refusal(requireNonNull(unusable.getMessage()), true);
        } catch (IOException failure) {
            return new Ending.Refusal("cannot record the launch: " + Errno.explain(failure), true);
        }
        Ending ending = link.follow();
        boolean neverRan = ending instanceof Ending.Vanishing || (ending instanceof Ending.Loss && !trouble.isEmpty());
        return neverRan ? new Ending.Refusal("its shim did not start: " + trouble, true) : ending;
    }

    /** Returns how many log bytes the instance's earlier runs lost. */
    private long announce(InstanceId id, RunNote note) throws IOException {
        Folders.createPrivate(folderOf(id));
        try (RunRecord record = RunRecord.open(folderOf(id))) {
            if (!record.tryLock()) {
                throw new IOException("the shim of an earlier run is still there");
            }
            long lost = record.status().lostBytes();
            record.announce(note, lost);
            return lost;
        }
    }

    /** Returns what went wrong; empty once the shim listens. */
    private String spawn(RunNote note, ShimRequest request) throws InterruptedException {
        try {
            prepareCgroup(note);
            spawner.spawn(request);
            return "";
        } catch (IOException failure) {
            return Errno.explain(failure);
        }
    }

    /** One that exists already is of a run whose record was deleted. It must not go on beside the new one. */
    private static void prepareCgroup(RunNote note) throws IOException, InterruptedException {
        if (note.cgroup().isPresent()) {
            if (Files.exists(note.cgroup().get().folder())) {
                LOG.warn(
                        "stopping the processes in {}, of which there is no record",
                        note.cgroup().get().folder());
                new Orphans(note, Optional.empty()).end();
                throw new IOException("the processes of an unrecorded run had to be stopped first");
            }
            note.cgroup().get().create();
        }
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
        Folders.removeFlat(folderOf(id));
    }

    private Path folderOf(InstanceId id) {
        return setting.instances().resolve(id.toString());
    }
}
