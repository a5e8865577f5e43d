package dev.reeve.driver.container;

import dev.reeve.api.Invocation;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Ulimit;
import dev.reeve.driver.FileOwner;
import dev.reeve.driver.RunContext;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.common.ImageDriver;
import dev.reeve.driver.common.ImageUser;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.LaunchTarget;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.run.LiveRun;
import dev.reeve.host.tool.Crun;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.volume.VolumeAccess;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Runs a service in a container. crun starts the container and exits, so its first process becomes a child of the shim.
 * All mounts are made in the launcher's mount namespace, which leaves none on the host to clean up.
 */
public record ContainerDriver(UserNamespace userNamespace, ContainerResources resources, Ulimit fileLimit)
        implements ImageDriver {
    private static final String INIT = "/dev/init";

    @Override
    public String name() {
        return ServiceSpec.CONTAINER;
    }

    @Override
    public ShimRequest launch(RunContext run, Start start) throws IOException, InterruptedException {
        boolean terminal = start.terminal();
        ContainerContext initial = resources.begin(run, start.persistent());
        Optional<NetworkOwner> owner = NetworkOwner.of(initial);
        ContainerContext context = owner.isPresent() ? owner.get().shareIdentity(initial) : initial;
        ContainerSpec container = context.container();
        Privileges privileges = context.privileges();
        Path directory = run.directory();
        OciConfig config = config(context);
        WritableLayer layer =
                WritableLayer.at(resources.store().layerOf(run, context.root()), context.root(), userNamespace);
        boolean ownDev = !context.hasMountAt("/dev");
        OciMounts mounts = new OciMounts(privileges, TunAccess.of(privileges, ownDev), directory);
        mounts.addSystem(run.record().cgroups(), ownDev, userNamespace.hasManyUsers());
        if (UserNamespace.isRootless() && container.networking().mode() == Networking.Mode.HOST) {
            // Mounting sysfs requires owning the network namespace, and crun would fall back on a writable bind.
            mounts.bindHostPath(Path.of("/sys"), "/sys", !privileges.privileged());
        }
        ShimRequest request = crun(run, directory, terminal, List.of("run", "--bundle", directory.toString()));
        String domain = context.identity().domain();
        if (domain != null && !privileges.shared().contains("uts")) {
            request.withDomainName(domain); // the container inherits it; crun 1.8 ignores domainname
        }
        List<ContainerContext.InjectedFile> files = context.files(connect(context, owner, request), start.secrets());
        for (Mount mount : container.allMounts()) {
            switch (mount) {
                case Mount.Tmpfs tmpfs -> mounts.tmpfs(tmpfs);
                case Mount.Bind bind ->
                    mounts.bindHostPath(ContainerContext.sourceOf(bind), bind.target(), bind.readOnly());
                case Mount.Volume volume ->
                    mounts.bind(open(context, volume, start, layer), volume.target(), volume.readOnly());
            }
        }
        for (ContainerContext.InjectedFile file : files) {
            boolean shared = owner.isPresent() && owner.get().share(context, file, directory);
            Path source = shared ? directory.resolve(file.name()) : write(file, directory);
            mounts.bind(source, file.target(), file.readOnly());
        }
        Invocation first = start.invocation();
        if (container.init()) {
            mounts.bind(new ContainerRequirements(userNamespace).init(), INIT, true);
            first = first.withPrefix(List.of(INIT, "--"));
        }
        String json = Json.write(config.document(first, terminal, layer.mountPoint(), mounts));
        Files.writeString(directory.resolve("config.json"), json);
        mounts.staging().forEach(request::mounting);
        // crun reopens and chowns the container's /dev/null, so standard input must be on a read-only mount.
        if (context.hasNullInput(terminal) && ownDev && !context.hasMountAt("/dev/null")) {
            request.mounting(MountStep.NULL_INPUT);
        }
        return Crun.hideHybridCgroups(request).mounting(layer.mount());
    }

    private Path open(ContainerContext context, Mount.Volume volume, Start start, WritableLayer layer)
            throws IOException, InterruptedException {
        ContainerSpec container = context.container();
        VolumeAccess.Seed seed = resources.seed(container, volume);
        if (start.persistent().test(volume)) {
            return resources.access().open(context.run().id(), volume, layer.isNew(), seed);
        }
        String name = "volume-" + container.allMounts().indexOf(volume);
        return resources.access().createEphemeral(layer.mountPoint().resolveSibling(name), seed);
    }

    private NetworkAttachment connect(ContainerContext context, Optional<NetworkOwner> owner, ShimRequest request)
            throws IOException, InterruptedException {
        RunContext run = context.run();
        Networking networking = context.container().networking();
        switch (networking.mode()) {
            case HOST -> userNamespace.asRoot(request);
            case NONE -> userNamespace.asRoot(request).inNew(ShimRequest.Namespace.NETWORK);
            case SERVICE -> UserNamespace.inNetworkOf(owner.orElseThrow().run().main(), request);
            case NETWORKS -> {
                NetworkAttachment attachment = resources.attachNetworks(run);
                Path links = Files.writeString(run.directory().resolve("links"), attachment.ipBatch());
                attachment.addTo(request, userNamespace, links);
                attachment.resolver().orElseThrow().addToContainer(request, userNamespace);
                return attachment;
            }
        }
        return NetworkAttachment.none(networking.dns());
    }

    private Path write(ContainerContext.InjectedFile injected, Path directory)
            throws IOException, InterruptedException {
        Path file = Files.write(directory.resolve(injected.name()), injected.contents());
        FileOwner owner = injected.owner();
        (UserNamespace.isRootless() ? FileOwner.agent() : owner).assign(file, injected.mode());
        if (UserNamespace.isRootless() && !owner.equals(FileOwner.ROOT)) {
            String ids = owner.uid() + ":" + owner.gid();
            userNamespace.asRoot("chown", ids, file.toString()).run();
        }
        return file;
    }

    @Override
    public ShimRequest prepareExec(RunContext run, ProcessId main, Invocation invocation)
            throws IOException, InterruptedException {
        reloadProfile(run);
        boolean terminal = invocation.terminal() != null;
        String process = Json.write(
                config(NetworkOwner.asStarted(resources.context(run))).process(invocation, terminal));
        Path directory = run.directory().resolve("exec-" + LaunchRecord.newToken());
        Path file = directory.resolve("process.json");
        ShimRequest request = crun(run, directory, terminal, List.of("exec", "--process", file.toString()));
        Directories.createExclusive(directory);
        Files.writeString(file, process);
        return request.entering(main, UserNamespace.isRootless() ? Set.of(ShimRequest.Namespace.USER) : Set.of())
                .onTerminal(invocation.terminal());
    }

    @Override
    public ShimRequest prepareProbe(RunContext run, ProcessId main, Invocation invocation)
            throws IOException, InterruptedException {
        return prepareExec(run, main, invocation).mounting(MountStep.NULL_INPUT);
    }

    /** crun runs an exec under the profile that the container started with, which may have been unloaded since. */
    private void reloadProfile(RunContext run) throws InterruptedException {
        try {
            new AppArmor(userNamespace).profileFor(AppArmorChoice.of(run.spec()));
        } catch (IOException unloadable) {
            // A container that started without a profile needs none. For any other, crun reports the error.
        }
    }

    /** The shim puts crun in the run's cgroups, so crun's cgroup management is turned off. */
    private ShimRequest crun(RunContext run, Path handover, boolean terminal, List<String> subcommand)
            throws IOException {
        List<String> arguments = new ArrayList<>(List.of("--root=" + crunState(), "--cgroup-manager=disabled"));
        arguments.add("--log=file:" + handover.resolve(LaunchTarget.ERROR_LOG));
        arguments.addAll(subcommand);
        Collections.addAll(arguments, "--detach", "--pid-file", handover + "/pid");
        if (terminal) {
            Collections.addAll(arguments, "--console-socket", handover + "/console");
        }
        arguments.add(run.record().token());
        return new ShimRequest()
                .running(userNamespace.tools().command("crun", arguments), "/")
                .withEnvironment(Map.of(ShimRequest.TOKEN_VARIABLE, run.record().token()))
                .withHandover(handover, new CrunErrors());
    }

    private OciConfig config(ContainerContext context) throws IOException {
        ImageUser user = context.user();
        if (!userNamespace.hasManyUsers() && (user.uid() != 0 || user.gid() != 0)) {
            throw new IOException("it runs as user " + user.uid() + ", but " + ContainerRequirements.ONE_USER);
        }
        return new OciConfig(userNamespace, context, fileLimit);
    }

    @Override
    public ShimRequest enterNetwork(LiveRun live) {
        return UserNamespace.inNetworkOf(live.main(), new ShimRequest());
    }

    @Override
    public void cleanUp(LaunchRecord record) throws IOException, InterruptedException {
        if (record.files().isPresent()) {
            userNamespace.remove(crunState().resolve(record.token()));
        }
        resources.cleanUp(record);
    }

    private Path crunState() {
        return resources.store().directoryOf("crun");
    }
}
