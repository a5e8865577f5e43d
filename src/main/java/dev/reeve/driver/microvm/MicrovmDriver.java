package dev.reeve.driver.microvm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.reeve.api.Invocation;
import dev.reeve.api.VolumeAttachment;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Signal;
import dev.reeve.driver.RunContext;
import dev.reeve.driver.RunSockets;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.common.ImageDriver;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.network.TapDevices;
import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.run.LiveRun;
import dev.reeve.host.shim.run.RunSpec;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.GuestScript;
import dev.reeve.host.vm.Hypervisor;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.MonitorErrors;
import dev.reeve.host.vm.MonitorSocket;
import dev.reeve.host.vm.VmDevices;
import dev.reeve.host.vm.Vmm;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * Runs a service in a microVM. The shim's child is a monitor, which starts the VMM and relays the streams and exit
 * status of the guest's process. The shim can therefore supervise it like any other run, even while the agent is down.
 */
public record MicrovmDriver(UserNamespace userNamespace, ContainerResources resources, MicrovmHost microvmHost)
        implements ImageDriver {
    private static final int MAX_CPUS = 32;
    private static final int DEFAULT_CPUS = 2;
    private static final int DEFAULT_SHARES = 1024;
    private static final int MAX_REPORT_BYTES = 1 << 20;

    /** VMMs ignore this signal, so it can be sent to every process of a run and the guest still flushes its disks. */
    private static final Signal STOP = Signal.parse("URG");

    @Override
    public String name() {
        return ServiceSpec.MICROVM;
    }

    @Override
    public FailureClassifier exitClassifier() {
        return new MonitorErrors();
    }

    /** The guest enforces the grace period and the process limit. A CPU weight makes all VMM threads compete as one. */
    @Override
    public RunSpec.Limits limits(ServiceSpec spec) throws IOException, InterruptedException {
        ResourceLimits declared = spec.limits();
        Vmm.Kind vmm = microvmHost.ready(false).hypervisor().kind();
        long overhead = vmm.overhead().bytes() + declared.pageTableBytes();
        Integer shares = declared.cpuShares() == null && !UserNamespace.isRootless()
                ? Integer.valueOf(DEFAULT_SHARES)
                : declared.cpuShares();
        ByteSize memory = new ByteSize(requireNonNull(declared.memory()).bytes() + overhead);
        Duration grace =
                spec.process().stopGracePeriod().plus(Hypervisor.STOP_TIMEOUT).plus(Hypervisor.SHUTDOWN_TIMEOUT);
        return new RunSpec.Limits(new ResourceLimits(memory, shares, declared.cpus(), null), STOP, grace);
    }

    @Override
    public ShimRequest launch(RunContext run, Start start) throws IOException, InterruptedException {
        MicrovmHost.Ready ready = microvmHost.ready(false);
        boolean usesTun =
                GuestSystemMounts.usesTun(run.spec().requireContainer().privileges());
        if (usesTun && !ready.hypervisor().kernel().hasTunnelModules()) {
            ready = microvmHost.ready(true);
        }
        ContainerContext context = resources.begin(run, start.persistent());
        MonitorSocket monitor = monitor(run.record());
        VmDevices devices = new VmDevices(
                cpus(run.spec(), ready), requireNonNull(run.spec().limits().memory()));
        ShimRequest request = new ShimRequest();
        NetworkAttachment attachment = connect(context, monitor, devices, request);
        GuestScript setup = new GuestScript();
        GuestMounts mounts = new GuestMounts(userNamespace, resources, context, devices);
        mounts.addRoot(microvmHost, setup);
        List<VolumeAttachment> volumes =
                mounts.addTo(setup, start.persistent(), context.files(attachment, start.secrets()));
        if (usesTun) {
            GuestSettings.addTunnels(setup, context, ready.hypervisor().kernel().tunnelModules());
        }
        GuestSettings.addTo(setup, context, attachment, start.invocation());
        Path records = resources.store().directoryOf(run.record().name());
        MicrovmRecord.of(run, ready, devices.cpus(), volumes).write(records);
        ShimRequest command = new GuestCommand(context).main(start.invocation(), start.terminal());
        Duration grace = run.spec().process().stopGracePeriod();
        return ready.hypervisor().start(new Hypervisor.Boot(devices, setup, command, grace, monitor, records), request);
    }

    /** An emulated guest defaults to one CPU, because several are slower than one. */
    private static int cpus(ServiceSpec spec, MicrovmHost.Ready ready) {
        Double quota = spec.limits().cpus();
        int byDefault = ready.hypervisor().kind() == Vmm.Kind.EMULATION ? 1 : DEFAULT_CPUS;
        int wanted = quota != null ? (int) Math.ceil(quota) : byDefault;
        return Math.min(wanted, Math.min(MAX_CPUS, Runtime.getRuntime().availableProcessors()));
    }

    private NetworkAttachment connect(
            ContainerContext context, MonitorSocket monitor, VmDevices devices, ShimRequest request)
            throws IOException, InterruptedException {
        Networking networking = context.container().networking();
        if (networking.mode() != Networking.Mode.NETWORKS) {
            userNamespace.asRoot(request).inNew(ShimRequest.Namespace.NETWORK);
            return NetworkAttachment.none(networking.dns());
        }
        NetworkAttachment attachment = resources.attachNetworks(context.run());
        TapDevices taps = new TapDevices(attachment);
        Path links = Files.writeString(monitor.directory().resolve("links"), taps.batch(monitor.user(userNamespace)));
        attachment.addTo(request, userNamespace, links);
        Path rules = Files.writeString(monitor.directory().resolve("rules"), taps.rules());
        request.withSetupCommand(
                ShimRequest.SetupStage.INSIDE, userNamespace.tools().command("nft", "--file", rules.toString()));
        String firstTap = TapDevices.of(attachment.links().getFirst());
        attachment.resolver().orElseThrow().addToGuest(request, firstTap);
        for (NetworkAttachment.Link link : attachment.links()) {
            devices.addInterface(TapDevices.of(link), link.mac());
        }
        return attachment;
    }

    @Override
    public ShimRequest prepareExec(RunContext run, ProcessId main, Invocation invocation) throws IOException {
        ShimRequest command = new GuestCommand(resources.context(run)).exec(invocation);
        return microvmHost.enter(monitor(run.record()), command).onTerminal(invocation.terminal());
    }

    @Override
    public ShimRequest enterNetwork(LiveRun live) {
        return new ShimRequest().viaSocket(monitor(live.record()).socket());
    }

    @Override
    public RunSockets sockets(LiveRun live) throws IOException, InterruptedException {
        HostTool tool =
                microvmHost.toolIn(monitor(live.record()), "the guest", "sockets", GuestCommand.CGROUP.toString());
        // The guest is untrusted, so the size of its answer is capped.
        ByteArrayOutputStream report = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                super.write(bytes, offset, Math.min(length, MAX_REPORT_BYTES - size()));
            }
        };
        try {
            tool.run(InputStream.nullInputStream(), report);
        } finally {
            tool.request().target().removeHandover();
        }
        return RunSockets.parse(report.toString(ISO_8859_1));
    }

    private static MonitorSocket monitor(LaunchRecord record) {
        return new MonitorSocket(record.files().orElseThrow());
    }
}
