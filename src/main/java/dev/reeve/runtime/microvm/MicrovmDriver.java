package dev.reeve.runtime.microvm;

import static java.util.Objects.requireNonNull;

import dev.reeve.download.Watcher;
import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.Limits;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.network.Taps;
import dev.reeve.network.Wiring;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.RunSockets;
import dev.reeve.runtime.shim.Bounds;
import dev.reeve.runtime.shim.Live;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.runtime.shim.Stage;
import dev.reeve.runtime.tenant.Stores;
import dev.reeve.runtime.tenant.Tenant;
import dev.reeve.runtime.tenant.TenantDriver;
import dev.reeve.vm.Gate;
import dev.reeve.vm.Hardware;
import dev.reeve.vm.Hypervisor;
import dev.reeve.vm.Machines;
import dev.reeve.vm.Script;
import dev.reeve.vm.Vmm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Has a monitor stand in for each run. That starts the VMM, and gives the shim the streams and the exit of the guest's
 * process, so all that holds for a run while the agent is down holds for a microVM.
 */
public record MicrovmDriver(Realm realm, Stores stores, Machines machines) implements TenantDriver {
    private static final int MAX_CPUS = 32;
    private static final int USUAL_CPUS = 2;
    private static final int USUAL_SHARES = 1024;

    /** A VMM ignores it. So it may be sent to all of a run, and the guest still writes out its disks. */
    private static final Signal STOP = Signal.parse("URG");

    /** The guest keeps the service's own grace period and limit on processes. A weight makes it one, whatever its threads. */
    @Override
    public Bounds bounds(ServiceSpec spec) throws IOException, InterruptedException {
        Limits own = spec.limits();
        long overhead = machines.ready(false, Watcher.NONE)
                        .hypervisor()
                        .kind()
                        .overhead()
                        .bytes()
                + own.pageTableBytes();
        Integer shares =
                own.cpuShares() == null && !Realm.isRootless() ? Integer.valueOf(USUAL_SHARES) : own.cpuShares();
        return new Bounds(
                new Limits(new ByteSize(requireNonNull(own.memory()).bytes() + overhead), shares, own.cpus(), null),
                STOP,
                spec.process().stopGracePeriod().plus(Hypervisor.STOP_PATIENCE).plus(Hypervisor.SHUTDOWN_PATIENCE));
    }

    @Override
    public ShimRequest launch(
            Stage stage,
            Invocation invocation,
            boolean terminal,
            Map<String, SecretValue> secrets,
            Predicate<Mount.Volume> lasts)
            throws IOException, InterruptedException {
        Machines.Ready ready = machines.ready(false, Watcher.NONE);
        boolean usesTun =
                GuestView.usesTun(requireNonNull(stage.spec().container()).privileges());
        if (usesTun && !ready.hypervisor().hasTunnelModules()) {
            ready = machines.ready(true, Watcher.NONE);
        }
        Tenant tenant = stores.begin(stage, lasts);
        Gate gate = gate(stage.note());
        Hardware hardware = new Hardware(
                cpus(stage.spec(), ready), requireNonNull(stage.spec().limits().memory()));
        ShimRequest request = new ShimRequest();
        Wiring wiring = connect(tenant, gate, hardware, request);
        GuestMounts mounts = new GuestMounts(realm, stores, tenant, hardware, gate);
        Script setup = new Script();
        mounts.addRoot(machines, setup);
        mounts.addDeclared(lasts);
        mounts.addFiles(tenant.files(wiring, secrets));
        mounts.addTo(setup);
        if (usesTun) {
            GuestSettings.addTunnels(setup, tenant, ready.hypervisor().tunnelModules());
        }
        GuestSettings.addTo(setup, tenant, wiring, invocation);
        Path records = stores.tenancies().folderOf(stage.note().name());
        MachineNote.of(stage, ready, hardware, mounts.attachments()).write(records);
        ShimRequest command = new GuestCommand(tenant).first(invocation, terminal);
        return ready.hypervisor()
                .start(
                        new Hypervisor.Order(
                                hardware, setup, command, stage.spec().process().stopGracePeriod(), gate, records),
                        request);
    }

    /** Emulated cores are slower together than alone. */
    private static int cpus(ServiceSpec spec, Machines.Ready ready) {
        Double quota = spec.limits().cpus();
        int wanted = quota != null
                ? (int) Math.ceil(quota)
                : ready.hypervisor().kind() == Vmm.Kind.EMULATION ? 1 : USUAL_CPUS;
        return Math.min(wanted, Math.min(MAX_CPUS, Runtime.getRuntime().availableProcessors()));
    }

    private Wiring connect(Tenant tenant, Gate gate, Hardware hardware, ShimRequest request)
            throws IOException, InterruptedException {
        Networking networking = tenant.container().networking();
        if (networking.mode() != Networking.Mode.NETWORKS) {
            realm.asRoot(request).inNew(ShimRequest.Namespace.NETWORK);
            return Wiring.none(networking.dns());
        }
        Wiring wiring =
                stores.networks().attach(tenant.stage(), !tenant.stage().note().isOneOff());
        Taps taps = new Taps(wiring);
        wiring.addTo(request, realm, Files.writeString(gate.folder().resolve("links"), taps.batch(gate.user(realm))));
        Path rules = Files.writeString(gate.folder().resolve("rules"), taps.rules());
        request.after(ShimRequest.Errand.INSIDE, realm.tools().command("nft", "--file", rules.toString()));
        wiring.resolver().orElseThrow().addToGuest(request, wiring.links().getFirst());
        for (Wiring.Link link : wiring.links()) {
            hardware.addCard(Taps.of(link), link.mac());
        }
        return wiring;
    }

    @Override
    public ShimRequest joining(Stage stage, ProcessId main, Invocation invocation) throws IOException {
        return machines.enter(gate(stage.note()), new GuestCommand(stores.tenant(stage)).further(invocation))
                .onTerminal(invocation.terminal());
    }

    @Override
    public ShimRequest intoNetwork(Live live) {
        return new ShimRequest().through(gate(live.note()).socket());
    }

    @Override
    public RunSockets sockets(Live live) throws IOException, InterruptedException {
        return GuestSockets.read(realm, machines, gate(live.note()));
    }

    private static Gate gate(RunNote note) {
        return new Gate(note.files().orElseThrow());
    }
}
