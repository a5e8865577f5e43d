package dev.reeve.driver.microvm;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Invocation;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Signal;
import dev.reeve.driver.RunSockets;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.common.ImageDriver;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.network.TapDevices;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.LiveRun;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.RunLimits;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.GuestScript;
import dev.reeve.host.vm.Hypervisor;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.MonitorSocket;
import dev.reeve.host.vm.VmDevices;
import dev.reeve.host.vm.Vmm;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Has a monitor stand in for each run. That starts the VMM, and gives the shim the streams and the exit of the guest's
 * process, so all that holds for a run while the agent is down holds for a microVM.
 */
public record MicrovmDriver(UserNamespace userNamespace, ContainerResources resources, MicrovmHost microvmHost)
        implements ImageDriver {
    private static final int MAX_CPUS = 32;
    private static final int USUAL_CPUS = 2;
    private static final int USUAL_SHARES = 1024;

    /** A VMM ignores it. So it may be sent to all of a run, and the guest still writes out its disks. */
    private static final Signal STOP = Signal.parse("URG");

    /** The guest keeps the service's own grace period and limit on processes. A weight makes it one, whatever its threads. */
    @Override
    public RunLimits bounds(ServiceSpec spec) throws IOException, InterruptedException {
        ResourceLimits own = spec.limits();
        long overhead = microvmHost
                        .ready(false, DownloadListener.NONE)
                        .hypervisor()
                        .kind()
                        .overhead()
                        .bytes()
                + own.pageTableBytes();
        Integer shares = own.cpuShares() == null && !UserNamespace.isRootless()
                ? Integer.valueOf(USUAL_SHARES)
                : own.cpuShares();
        return new RunLimits(
                new ResourceLimits(
                        new ByteSize(requireNonNull(own.memory()).bytes() + overhead), shares, own.cpus(), null),
                STOP,
                spec.process().stopGracePeriod().plus(Hypervisor.STOP_PATIENCE).plus(Hypervisor.SHUTDOWN_PATIENCE));
    }

    @Override
    public ShimRequest launch(
            RunContext stage,
            Invocation invocation,
            boolean terminal,
            Map<String, SecretValue> secrets,
            Predicate<Mount.Volume> lasts)
            throws IOException, InterruptedException {
        MicrovmHost.Ready ready = microvmHost.ready(false, DownloadListener.NONE);
        boolean usesTun =
                GuestSystemMounts.usesTun(stage.spec().requireContainer().privileges());
        if (usesTun && !ready.hypervisor().hasTunnelModules()) {
            ready = microvmHost.ready(true, DownloadListener.NONE);
        }
        ContainerContext container = resources.begin(stage, lasts);
        MonitorSocket gate = gate(stage.note());
        VmDevices hardware = new VmDevices(
                cpus(stage.spec(), ready), requireNonNull(stage.spec().limits().memory()));
        ShimRequest request = new ShimRequest();
        NetworkAttachment attachment = connect(container, gate, hardware, request);
        GuestMounts mounts = new GuestMounts(userNamespace, resources, container, hardware, gate);
        GuestScript setup = new GuestScript();
        mounts.addRoot(microvmHost, setup);
        mounts.addDeclared(lasts);
        mounts.addFiles(container.files(attachment, secrets));
        mounts.addTo(setup);
        if (usesTun) {
            GuestSettings.addTunnels(setup, container, ready.hypervisor().tunnelModules());
        }
        GuestSettings.addTo(setup, container, attachment, invocation);
        Path records = resources.tenancies().directoryOf(stage.note().name());
        MicrovmRecord.of(stage, ready, hardware, mounts.attachments()).write(records);
        ShimRequest command = new GuestCommand(container).first(invocation, terminal);
        return ready.hypervisor()
                .start(
                        new Hypervisor.Order(
                                hardware, setup, command, stage.spec().process().stopGracePeriod(), gate, records),
                        request);
    }

    /** Emulated cores are slower together than alone. */
    private static int cpus(ServiceSpec spec, MicrovmHost.Ready ready) {
        Double quota = spec.limits().cpus();
        int wanted = quota != null
                ? (int) Math.ceil(quota)
                : ready.hypervisor().kind() == Vmm.Kind.EMULATION ? 1 : USUAL_CPUS;
        return Math.min(wanted, Math.min(MAX_CPUS, Runtime.getRuntime().availableProcessors()));
    }

    private NetworkAttachment connect(
            ContainerContext container, MonitorSocket gate, VmDevices hardware, ShimRequest request)
            throws IOException, InterruptedException {
        Networking networking = container.container().networking();
        if (networking.mode() != Networking.Mode.NETWORKS) {
            userNamespace.asRoot(request).inNew(ShimRequest.Namespace.NETWORK);
            return NetworkAttachment.none(networking.dns());
        }
        NetworkAttachment attachment = resources
                .networks()
                .attach(container.stage(), !container.stage().note().isOneOff());
        TapDevices taps = new TapDevices(attachment);
        attachment.addTo(
                request,
                userNamespace,
                Files.writeString(gate.directory().resolve("links"), taps.batch(gate.user(userNamespace))));
        Path rules = Files.writeString(gate.directory().resolve("rules"), taps.rules());
        request.after(ShimRequest.Errand.INSIDE, userNamespace.tools().command("nft", "--file", rules.toString()));
        attachment
                .resolver()
                .orElseThrow()
                .addToGuest(request, attachment.links().getFirst());
        for (NetworkAttachment.Link link : attachment.links()) {
            hardware.addCard(TapDevices.of(link), link.mac());
        }
        return attachment;
    }

    @Override
    public ShimRequest joining(RunContext stage, ProcessId main, Invocation invocation) throws IOException {
        return microvmHost
                .enter(gate(stage.note()), new GuestCommand(resources.tenant(stage)).further(invocation))
                .onTerminal(invocation.terminal());
    }

    @Override
    public ShimRequest intoNetwork(LiveRun live) {
        return new ShimRequest().through(gate(live.note()).socket());
    }

    @Override
    public RunSockets sockets(LiveRun live) throws IOException, InterruptedException {
        return GuestSockets.read(userNamespace, microvmHost, gate(live.note()));
    }

    private static MonitorSocket gate(LaunchRecord note) {
        return new MonitorSocket(note.files().orElseThrow());
    }
}
