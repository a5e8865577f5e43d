package dev.reeve.runtime.process;

import static java.util.stream.Collectors.joining;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.Found;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Trees;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.ServiceRuntime;
import dev.reeve.runtime.SessionEnd;
import dev.reeve.runtime.Usage;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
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
    private static final Duration HANG_UP_GRACE = Duration.ofSeconds(2);

    /**
     * What the runtime needs of its machine.
     *
     * @param descriptors the limit for a service that declares none, since the agent has raised its own
     */
    public record Setting(
            Facilities facilities, Function<InstanceId, Path> logFolder, String bootId, Ulimit descriptors) {
        Path instances() {
            return facilities.home().state().resolve("instances");
        }

        Path folderOf(InstanceId id) {
            return instances().resolve(id.toString());
        }
    }

    private final Setting setting;
    private final Facilities facilities;
    private final Consumer<Report> reports;
    private final Map<InstanceId, ShimLink> links = new ConcurrentHashMap<>();

    public ProcessRuntime(Setting setting, Consumer<Report> reports) {
        this.setting = setting;
        this.facilities = setting.facilities();
        this.reports = reports;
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
        new OneOffs(setting).sweep();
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
        if (shimGone && (clean || !thisBoot) && !note.leftFiles()) {
            past.add(new Report.Ended(id, note.run(), status.ending(note).orElseGet(Ending.Vanishing::new)));
        } else {
            if (thisBoot && shimGone && status.main().isPresent() && !status.is("ended")) {
                past.add(new Report.Exited(id, note.run(), status.ending(note).orElseGet(Ending.Loss::new)));
            }
            adopted.put(id, note);
        }
        return Optional.of(new Found(id, note.run(), note.revision(), past));
    }

    @Override
    public void start(
            Effect.Launch launch, Map<String, SecretValue> secrets, Supplier<Optional<Ending.Refusal>> objection) {
        watch(launch.id(), launch.run(), link -> {
            Optional<Ending.Refusal> refusal = objection.get();
            return refusal.isPresent()
                    ? refusal.get()
                    : new Launch(
                                    launch,
                                    secrets,
                                    setting,
                                    facilities.spawners().choose(launch.spec().limits()))
                            .seeThrough(link);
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
                link.close();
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
    public CommandResult probe(InstanceId id, ServiceSpec spec, CommandLine command)
            throws IOException, InterruptedException {
        ShimLink.Live live = link(id).live();
        ShimRequest request = joining(live, Quarters.of(facilities, id, spec, live.note()), command.arguments());
        ShimProbe probe = ShimProbe.run(facilities.start(List.of("probe", id.toString())), request);
        if (probe.refusal().isPresent()) {
            throw new IOException(ShimStatus.refusal(
                            probe.refusal().get(),
                            command.arguments().getFirst(),
                            spec.process().workingDir())
                    .reason());
        }
        return new CommandResult(probe.code(), probe.output());
    }

    @Override
    public Socket connect(InstanceId id, ServiceSpec spec, InetSocketAddress address)
            throws IOException, InterruptedException {
        if (spec.has(SandboxSpec.Part.PRIVATE_NETWORK)) {
            return Tunnel.open(
                    facilities,
                    new ShimRequest()
                            .join(
                                    SandboxSpec.of(SandboxSpec.Part.PRIVATE_NETWORK),
                                    link(id).live().main()),
                    address);
        }
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.connect(address);
            // With nothing listening, the kernel can pick the target port as the source, and connect it to itself.
            if (socket.getLocalSocketAddress().equals(socket.getRemoteSocketAddress())) {
                socket.setSoLinger(true, 0);
                throw new ConnectException("Connection refused");
            }
            return socket;
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    @Override
    public SessionEnd exec(Effect.Launch run, Invocation invocation, Attached peer, Duration limit)
            throws IOException, InterruptedException {
        ShimLink.Live live = link(run.id()).live();
        if (live.note().run() != run.run()) {
            throw new IOException("it has restarted meanwhile");
        }
        Quarters quarters = Quarters.of(facilities, run.id(), run.spec(), live.note());
        ShimRequest request = joining(live, quarters, invocation.command())
                .within(live.note())
                .endingBy(Signal.parse("HUP"), HANG_UP_GRACE);
        SessionEnd end = new ShimSession(quarters, peer).run(request, invocation, limit);
        return end.code() > 128 && end.note().isEmpty() && !live.main().isAlive()
                ? new SessionEnd(end.code(), "was ended with its service")
                : end;
    }

    @Override
    public SessionEnd runOnce(OneOff copy, Invocation invocation, Attached peer, Duration limit)
            throws IOException, InterruptedException {
        return new OneOffs(setting).run(copy, invocation, peer, limit);
    }

    private ShimRequest joining(ShimLink.Live live, Quarters quarters, List<String> command) throws IOException {
        return ShimRequest.to(command, quarters, setting.descriptors())
                .join(quarters.spec().sandbox(), live.main());
    }

    private ShimLink link(InstanceId id) throws IOException {
        return Optional.ofNullable(links.get(id)).orElseThrow(() -> new IOException("it is no longer running"));
    }

    @Override
    public void destroy(InstanceId id) throws IOException {
        Folders.removeFlat(setting.folderOf(id));
    }

    @Override
    public void deleteData(String project) throws IOException {
        Trees.remove(DataFolder.allOf(facilities.home(), project));
    }

    @Override
    public Optional<Usage> usage(InstanceId id) {
        return Optional.ofNullable(links.get(id)).flatMap(ShimLink::usage);
    }
}
