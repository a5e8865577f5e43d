package dev.reeve.runtime.container;

import static java.util.Objects.requireNonNull;

import dev.reeve.json.Json;
import dev.reeve.linux.Folders;
import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.network.Wiring;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.shim.Live;
import dev.reeve.runtime.shim.MountPlan;
import dev.reeve.runtime.shim.Owner;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.runtime.shim.Stage;
import dev.reeve.runtime.tenant.Stores;
import dev.reeve.runtime.tenant.SystemPaths;
import dev.reeve.runtime.tenant.Tenant;
import dev.reeve.runtime.tenant.TenantDriver;
import dev.reeve.volume.VolumeAccess;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Has crun start each run, and then go away: the container's first process becomes the shim's own child. All mounts are
 * made in the launcher's namespace, so the host never has one to clear away.
 */
public record ContainerDriver(Realm realm, Stores stores, Ulimit descriptors) implements TenantDriver {
    @Override
    public ShimRequest launch(
            Stage stage,
            Invocation invocation,
            boolean terminal,
            Map<String, SecretValue> secrets,
            Predicate<Mount.Volume> lasts)
            throws IOException, InterruptedException {
        Tenant alone = stores.begin(stage, lasts);
        Optional<NetworkOwner> owner = NetworkOwner.of(alone);
        Tenant tenant = owner.isPresent() ? owner.get().name(alone) : alone;
        ContainerSpec container = tenant.container();
        Path folder = stage.note().files().orElseThrow();
        OciConfig config = config(tenant);
        Layer layer = Layer.at(stores.tenancies().layerOf(stage, tenant.root()), tenant.root(), realm);
        boolean ownDev = !hasMountAt(container, "/dev");
        OciMounts mounts = new OciMounts(container.privileges(), TunAccess.of(container.privileges(), ownDev), folder);
        mounts.addSystem(stage.note().cgroups(), ownDev, realm.hasManyUsers());
        if (Realm.isRootless() && container.networking().mode() == Networking.Mode.HOST) {
            // Only the owner of a network may mount its sysfs, and crun would fall back on a writable bind.
            mounts.bindOfHost(Path.of("/sys"), "/sys", !container.privileges().privileged());
        }
        ShimRequest request = crun(stage, folder, terminal, List.of("run", "--bundle", folder.toString()));
        String domain = tenant.identity().domain();
        if (domain != null && !container.privileges().shared().contains("uts")) {
            request.inDomain(domain); // which the container inherits, since crun 1.8 ignores its domainname
        }
        List<Tenant.Given> files = tenant.files(connect(tenant, owner, request), secrets);
        for (Mount mount : container.allMounts()) {
            switch (mount) {
                case Mount.Tmpfs tmpfs -> mounts.tmpfs(tmpfs);
                case Mount.Bind bind -> mounts.bindOfHost(Tenant.sourceOf(bind), bind.target(), bind.readOnly());
                case Mount.Volume volume ->
                    mounts.bind(open(tenant, volume, lasts.test(volume), layer), volume.target(), volume.readOnly());
            }
        }
        for (Tenant.Given file : files) {
            boolean shared = owner.isPresent() && owner.get().share(tenant, file, folder);
            mounts.bind(shared ? folder.resolve(file.name()) : write(file, folder), file.target(), file.readOnly());
        }
        Invocation first = container.init() ? underInit(invocation, mounts) : invocation;
        Files.writeString(
                folder.resolve("config.json"), Json.write(config.whole(first, terminal, layer.mountPoint(), mounts)));
        mounts.staging().forEach(request::mounting);
        // crun opens the container's own /dev/null anew and chowns it, so that must be Reeve's read-only mount.
        if (SystemPaths.hasNullInput(tenant, terminal) && ownDev && !hasMountAt(container, "/dev/null")) {
            request.mounting(MountPlan.Step.NULL_INPUT);
        }
        return Realm.fitForCrun(request).mounting(layer.mount());
    }

    private static boolean hasMountAt(ContainerSpec container, String target) {
        return container.allMounts().stream().anyMatch(mount -> mount.target().equals(target));
    }

    private Path open(Tenant tenant, Mount.Volume volume, boolean lasts, Layer layer)
            throws IOException, InterruptedException {
        ContainerSpec container = tenant.container();
        VolumeAccess.Seed seed = () -> stores.images().folderIn(requireNonNull(container.pin()), volume.target());
        return lasts
                ? stores.access().open(tenant.stage().id(), volume, layer.isNew(), seed)
                : stores.access()
                        .passing(
                                layer.mountPoint()
                                        .resolveSibling("volume-"
                                                + container.allMounts().indexOf(volume)),
                                seed);
    }

    private Wiring connect(Tenant tenant, Optional<NetworkOwner> owner, ShimRequest request)
            throws IOException, InterruptedException {
        Stage stage = tenant.stage();
        Networking networking = tenant.container().networking();
        switch (networking.mode()) {
            case HOST -> realm.asRoot(request);
            case NONE -> realm.asRoot(request).inNew(ShimRequest.Namespace.NETWORK);
            case SERVICE -> Realm.inNetworkOf(owner.orElseThrow().run().main(), request);
            case NETWORKS -> {
                Wiring wiring = stores.networks().attach(stage, !stage.note().isOneOff());
                wiring.addTo(
                        request,
                        realm,
                        Files.writeString(stage.note().files().orElseThrow().resolve("links"), wiring.addressing()));
                wiring.resolver().orElseThrow().addToContainer(request, realm);
                return wiring;
            }
        }
        return Wiring.none(networking.dns());
    }

    private Path write(Tenant.Given given, Path folder) throws IOException, InterruptedException {
        Path file = Files.write(folder.resolve(given.name()), given.contents());
        Owner owner = given.owner();
        (Realm.isRootless() ? Owner.agent() : owner).take(file, given.mode());
        if (Realm.isRootless() && !owner.equals(Owner.ROOT)) {
            realm.asRoot("chown", owner.uid() + ":" + owner.gid(), file.toString())
                    .run();
        }
        return file;
    }

    private Invocation underInit(Invocation invocation, OciMounts mounts) throws IOException {
        mounts.bind(Path.of(ContainerNeeds.init(realm.tools())).toRealPath(), OciConfig.INIT, true);
        List<String> command = Stream.concat(Stream.of(OciConfig.INIT, "--"), invocation.command().stream())
                .toList();
        return new Invocation(command, invocation.environment(), invocation.workingDir(), invocation.terminal());
    }

    @Override
    public ShimRequest joining(Stage stage, ProcessId main, Invocation invocation) throws IOException {
        reloadProfile(stage);
        boolean terminal = invocation.terminal() != null;
        String process =
                Json.write(config(NetworkOwner.asStarted(stores.tenant(stage))).process(invocation, terminal));
        Path folder = stage.note().files().orElseThrow().resolve("exec-" + RunNote.newToken());
        ShimRequest request = crun(
                stage,
                folder,
                terminal,
                List.of("exec", "--process", folder.resolve("process.json").toString()));
        Folders.createAnew(folder);
        Files.writeString(folder.resolve("process.json"), process);
        return request.entering(main, Realm.isRootless() ? Set.of(ShimRequest.Namespace.USER) : Set.of())
                .onTerminal(invocation.terminal());
    }

    @Override
    public ShimRequest probing(Stage stage, ProcessId main, Invocation invocation) throws IOException {
        return joining(stage, main, invocation).mounting(MountPlan.Step.NULL_INPUT);
    }

    /** crun gives a further process the profile that the container was started in, which may have been unloaded since. */
    private void reloadProfile(Stage stage) throws IOException {
        try {
            new AppArmor(realm).profileFor(AppArmorChoice.of(stage.spec()));
        } catch (IOException unloadable) {
            // A container that was started without one needs none, and for any other crun now fails.
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    /** The shim has put it in the run's cgroups, which crun therefore leaves alone. */
    private ShimRequest crun(Stage stage, Path handover, boolean terminal, List<String> verb) throws IOException {
        List<String> arguments = new ArrayList<>(List.of(
                "--root=" + crunState(), "--cgroup-manager=disabled", "--log=file:" + handover.resolve("complaint")));
        arguments.addAll(verb);
        arguments.addAll(
                List.of("--detach", "--pid-file", handover.resolve("pid").toString()));
        if (terminal) {
            arguments.addAll(
                    List.of("--console-socket", handover.resolve("console").toString()));
        }
        arguments.add(stage.note().token());
        return new ShimRequest()
                .running(realm.tools().command("crun", arguments), "/")
                .with(Map.of(ShimRequest.TOKEN_VARIABLE, stage.note().token()))
                .handingOverIn(handover);
    }

    private OciConfig config(Tenant tenant) throws IOException {
        if (!realm.hasManyUsers() && (tenant.user().uid() != 0 || tenant.user().gid() != 0)) {
            throw new IOException("it runs as user " + tenant.user().uid() + ", but " + ContainerNeeds.ONE_USER);
        }
        return new OciConfig(realm, tenant, descriptors);
    }

    @Override
    public ShimRequest intoNetwork(Live live) {
        return Realm.inNetworkOf(live.main(), new ShimRequest());
    }

    @Override
    public void clearAway(RunNote note) throws IOException, InterruptedException {
        if (note.files().isPresent()) {
            realm.remove(crunState().resolve(note.token()));
        }
        stores.clearAway(note);
    }

    private Path crunState() {
        return stores.tenancies().folderOf("crun");
    }
}
