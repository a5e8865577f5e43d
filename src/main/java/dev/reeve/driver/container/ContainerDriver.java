package dev.reeve.driver.container;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Invocation;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Ulimit;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.common.ImageDriver;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.shim.FileOwner;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.LiveRun;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.volume.VolumeAccess;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.SecretValue;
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
public record ContainerDriver(UserNamespace userNamespace, ContainerResources resources, Ulimit descriptors)
        implements ImageDriver {
    @Override
    public ShimRequest launch(
            RunContext stage,
            Invocation invocation,
            boolean terminal,
            Map<String, SecretValue> secrets,
            Predicate<Mount.Volume> lasts)
            throws IOException, InterruptedException {
        ContainerContext alone = resources.begin(stage, lasts);
        Optional<NetworkOwner> owner = NetworkOwner.of(alone);
        ContainerContext tenant = owner.isPresent() ? owner.get().name(alone) : alone;
        ContainerSpec container = tenant.container();
        Path directory = stage.note().files().orElseThrow();
        OciConfig config = config(tenant);
        WritableLayer layer =
                WritableLayer.at(resources.tenancies().layerOf(stage, tenant.root()), tenant.root(), userNamespace);
        boolean ownDev = !hasMountAt(container, "/dev");
        OciMounts mounts =
                new OciMounts(container.privileges(), TunAccess.of(container.privileges(), ownDev), directory);
        mounts.addSystem(stage.note().cgroups(), ownDev, userNamespace.hasManyUsers());
        if (UserNamespace.isRootless() && container.networking().mode() == Networking.Mode.HOST) {
            // Only the owner of a network may mount its sysfs, and crun would fall back on a writable bind.
            mounts.bindOfHost(Path.of("/sys"), "/sys", !container.privileges().privileged());
        }
        ShimRequest request = crun(stage, directory, terminal, List.of("run", "--bundle", directory.toString()));
        String domain = tenant.identity().domain();
        if (domain != null && !container.privileges().shared().contains("uts")) {
            request.inDomain(domain); // which the container inherits, since crun 1.8 ignores its domainname
        }
        List<ContainerContext.Given> files = tenant.files(connect(tenant, owner, request), secrets);
        for (Mount mount : container.allMounts()) {
            switch (mount) {
                case Mount.Tmpfs tmpfs -> mounts.tmpfs(tmpfs);
                case Mount.Bind bind ->
                    mounts.bindOfHost(ContainerContext.sourceOf(bind), bind.target(), bind.readOnly());
                case Mount.Volume volume ->
                    mounts.bind(open(tenant, volume, lasts.test(volume), layer), volume.target(), volume.readOnly());
            }
        }
        for (ContainerContext.Given file : files) {
            boolean shared = owner.isPresent() && owner.get().share(tenant, file, directory);
            mounts.bind(
                    shared ? directory.resolve(file.name()) : write(file, directory), file.target(), file.readOnly());
        }
        Invocation first = container.init() ? underInit(invocation, mounts) : invocation;
        Files.writeString(
                directory.resolve("config.json"),
                Json.write(config.whole(first, terminal, layer.mountPoint(), mounts)));
        mounts.staging().forEach(request::mounting);
        // crun opens the container's own /dev/null anew and chowns it, so that must be Reeve's read-only mount.
        if (SystemPaths.hasNullInput(tenant, terminal) && ownDev && !hasMountAt(container, "/dev/null")) {
            request.mounting(MountPlan.Step.NULL_INPUT);
        }
        return UserNamespace.fitForCrun(request).mounting(layer.mount());
    }

    private static boolean hasMountAt(ContainerSpec container, String target) {
        return container.allMounts().stream().anyMatch(mount -> mount.target().equals(target));
    }

    private Path open(ContainerContext tenant, Mount.Volume volume, boolean lasts, WritableLayer layer)
            throws IOException, InterruptedException {
        ContainerSpec container = tenant.container();
        VolumeAccess.Seed seed = () -> resources.images().directoryIn(requireNonNull(container.pin()), volume.target());
        return lasts
                ? resources.access().open(tenant.stage().id(), volume, layer.isNew(), seed)
                : resources
                        .access()
                        .passing(
                                layer.mountPoint()
                                        .resolveSibling("volume-"
                                                + container.allMounts().indexOf(volume)),
                                seed);
    }

    private NetworkAttachment connect(ContainerContext container, Optional<NetworkOwner> owner, ShimRequest request)
            throws IOException, InterruptedException {
        RunContext stage = container.stage();
        Networking networking = container.container().networking();
        switch (networking.mode()) {
            case HOST -> userNamespace.asRoot(request);
            case NONE -> userNamespace.asRoot(request).inNew(ShimRequest.Namespace.NETWORK);
            case SERVICE -> UserNamespace.inNetworkOf(owner.orElseThrow().run().main(), request);
            case NETWORKS -> {
                NetworkAttachment attachment =
                        resources.networks().attach(stage, !stage.note().isOneOff());
                attachment.addTo(
                        request,
                        userNamespace,
                        Files.writeString(
                                stage.note().files().orElseThrow().resolve("links"), attachment.addressing()));
                attachment.resolver().orElseThrow().addToContainer(request, userNamespace);
                return attachment;
            }
        }
        return NetworkAttachment.none(networking.dns());
    }

    private Path write(ContainerContext.Given given, Path directory) throws IOException, InterruptedException {
        Path file = Files.write(directory.resolve(given.name()), given.contents());
        FileOwner owner = given.owner();
        (UserNamespace.isRootless() ? FileOwner.agent() : owner).take(file, given.mode());
        if (UserNamespace.isRootless() && !owner.equals(FileOwner.ROOT)) {
            userNamespace
                    .asRoot("chown", owner.uid() + ":" + owner.gid(), file.toString())
                    .run();
        }
        return file;
    }

    private Invocation underInit(Invocation invocation, OciMounts mounts) throws IOException {
        mounts.bind(Path.of(ContainerRequirements.init(userNamespace.tools())).toRealPath(), OciConfig.INIT, true);
        List<String> command = Stream.concat(Stream.of(OciConfig.INIT, "--"), invocation.command().stream())
                .toList();
        return new Invocation(command, invocation.environment(), invocation.workingDir(), invocation.terminal());
    }

    @Override
    public ShimRequest joining(RunContext stage, ProcessId main, Invocation invocation) throws IOException {
        reloadProfile(stage);
        boolean terminal = invocation.terminal() != null;
        String process = Json.write(
                config(NetworkOwner.asStarted(resources.tenant(stage))).process(invocation, terminal));
        Path directory = stage.note().files().orElseThrow().resolve("exec-" + LaunchRecord.newToken());
        ShimRequest request = crun(
                stage,
                directory,
                terminal,
                List.of("exec", "--process", directory.resolve("process.json").toString()));
        Directories.createAnew(directory);
        Files.writeString(directory.resolve("process.json"), process);
        return request.entering(main, UserNamespace.isRootless() ? Set.of(ShimRequest.Namespace.USER) : Set.of())
                .onTerminal(invocation.terminal());
    }

    @Override
    public ShimRequest probing(RunContext stage, ProcessId main, Invocation invocation) throws IOException {
        return joining(stage, main, invocation).mounting(MountPlan.Step.NULL_INPUT);
    }

    /** crun gives a further process the profile that the container was started in, which may have been unloaded since. */
    private void reloadProfile(RunContext stage) throws IOException {
        try {
            new AppArmor(userNamespace).profileFor(AppArmorChoice.of(stage.spec()));
        } catch (IOException unloadable) {
            // A container that was started without one needs none, and for any other crun now fails.
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    /** The shim has put it in the run's cgroups, which crun therefore leaves alone. */
    private ShimRequest crun(RunContext stage, Path handover, boolean terminal, List<String> verb) throws IOException {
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
                .running(userNamespace.tools().command("crun", arguments), "/")
                .with(Map.of(ShimRequest.TOKEN_VARIABLE, stage.note().token()))
                .handingOverIn(handover);
    }

    private OciConfig config(ContainerContext container) throws IOException {
        if (!userNamespace.hasManyUsers()
                && (container.user().uid() != 0 || container.user().gid() != 0)) {
            throw new IOException(
                    "it runs as user " + container.user().uid() + ", but " + ContainerRequirements.ONE_USER);
        }
        return new OciConfig(userNamespace, container, descriptors);
    }

    @Override
    public ShimRequest intoNetwork(LiveRun live) {
        return UserNamespace.inNetworkOf(live.main(), new ShimRequest());
    }

    @Override
    public void clearAway(LaunchRecord note) throws IOException, InterruptedException {
        if (note.files().isPresent()) {
            userNamespace.remove(crunState().resolve(note.token()));
        }
        resources.clearAway(note);
    }

    private Path crunState() {
        return resources.tenancies().directoryOf("crun");
    }
}
