package dev.reeve.runtime.container;

import static java.util.Objects.requireNonNull;

import dev.reeve.image.Images;
import dev.reeve.json.Json;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.network.Networks;
import dev.reeve.network.Wiring;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.shim.Driver;
import dev.reeve.runtime.shim.Live;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.runtime.shim.Stage;
import dev.reeve.volume.Volumes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has crun start each run, and then go away: the container's first process becomes the shim's own child. All mounts are
 * made in the launcher's namespace, so the host never has one to clear away.
 */
public final class ContainerDriver implements Driver {
    /** The agent's stores. {@code volumeUses} tells who has a volume. */
    public record Stores(
            Images images, Volumes volumes, Volumes.Uses volumeUses, Networks networks, Tenancies tenancies) {}

    private static final Logger LOG = LoggerFactory.getLogger(ContainerDriver.class);

    private final Realm realm;
    private final Stores stores;
    private final Ulimit descriptors;

    public ContainerDriver(Realm realm, Stores stores, Ulimit descriptors) {
        this.realm = realm;
        this.stores = stores;
        this.descriptors = descriptors;
    }

    @Override
    public ShimRequest furnish(Stage stage, Map<String, SecretValue> secrets) throws IOException, InterruptedException {
        Invocation own = new Invocation(stage.spec().process().command().arguments(), Map.of(), null, null);
        return launch(stage, own, stage.spec().process().tty(), secrets, _ -> true)
                .withOpenInput(container(stage).openInput());
    }

    /** As in Compose, its command follows the entrypoint, and it has the service's named volumes. */
    @Override
    public ShimRequest furnishOnce(Stage stage, OneOff copy, Invocation invocation, Path scratch)
            throws IOException, InterruptedException {
        List<String> command = invocation.command().isEmpty()
                ? stage.spec().process().command().arguments()
                : Stream.concat(requireNonNull(container(stage).entrypoint()).stream(), invocation.command().stream())
                        .toList();
        Invocation whole =
                new Invocation(command, invocation.environment(), invocation.workingDir(), invocation.terminal());
        return launch(
                        stage,
                        whole,
                        invocation.terminal() != null,
                        copy.secrets(),
                        volume -> volume.source() != null || copy.sharesData())
                .onTerminal(invocation.terminal());
    }

    /** {@code lasts} says which volumes outlast the writable layer. */
    private ShimRequest launch(
            Stage stage,
            Invocation invocation,
            boolean terminal,
            Map<String, SecretValue> secrets,
            Predicate<Mount.Volume> lasts)
            throws IOException, InterruptedException {
        ContainerSpec container = container(stage);
        ImagePin image = requireNonNull(container.pin());
        Path folder = stage.note().files().orElseThrow();
        Folders.createAnew(folder);
        stores.tenancies().begin(stage, image, Volumes.namesOf(stage.id(), container, lasts));
        OciConfig config = config(stage);
        Tenancies.Layer layer = stores.tenancies().layer(stage, stores.images().root(image));
        OciMounts mounts = new OciMounts(container.privileges());
        mounts.addSystem(
                stage.note().cgroups(),
                container.allMounts().stream().noneMatch(mount -> mount.target().equals("/dev")));

        ShimRequest request = crun(stage, folder, terminal, List.of("run", "--bundle", folder.toString()));
        ContainerFiles files = new ContainerFiles(realm, folder, mounts);
        connect(stage, request, files, config.hostname());
        for (Mount mount : container.allMounts()) {
            switch (mount) {
                case Mount.Tmpfs tmpfs -> mounts.tmpfs(tmpfs);
                case Mount.Bind bind -> mounts.bindOfHost(source(bind), bind.target(), bind.readOnly());
                case Mount.Volume volume -> {
                    Volumes.Seed seed = () -> stores.images().folderIn(image, volume.target());
                    Path data = lasts.test(volume)
                            ? stores.volumes().open(stage.id(), volume, layer.isNew(), seed)
                            : stores.volumes()
                                    .passing(
                                            layer.mountPoint()
                                                    .resolveSibling("volume-"
                                                            + container
                                                                    .allMounts()
                                                                    .indexOf(mount)),
                                            seed);
                    mounts.bind(data, volume.target(), volume.readOnly());
                }
            }
        }
        files.addConfigs(container.configs());
        files.addSecrets(stage.spec().provisions().secrets(), secrets, config.user());
        Invocation first = container.init() ? underInit(invocation, mounts) : invocation;
        Files.writeString(
                folder.resolve("config.json"), Json.write(config.whole(first, terminal, layer.mountPoint(), mounts)));
        return Realm.fitForCrun(request).mounting(layer.mount());
    }

    private void connect(Stage stage, ShimRequest request, ContainerFiles files, String hostname)
            throws IOException, InterruptedException {
        Networking networking = container(stage).networking();
        Wiring wiring = Wiring.none(networking.dns());
        Optional<Path> sharedWith = Optional.empty();
        switch (networking.mode()) {
            case HOST -> realm.asRoot(request);
            case NONE -> realm.asRoot(request).inNew(ShimRequest.Namespace.NETWORK);
            case SERVICE -> {
                Live owner = owner(stage, requireNonNull(networking.sharedWith()));
                sharedWith = owner.note().files();
                Realm.inNetworkOf(owner.main(), request);
            }
            case NETWORKS -> {
                wiring = stores.networks().attach(stage, !stage.note().isOneOff());
                wiring.holder().ifPresent(holder -> Realm.inNetworkOf(holder, request));
                for (List<String> arguments : wiring.outside()) {
                    request.after(ShimRequest.Errand.OUTSIDE, realm.tools().command("ip", arguments));
                }
                Path batch = Files.writeString(files.folder().resolve("links"), wiring.inside());
                request.inNew(ShimRequest.Namespace.NETWORK)
                        .after(ShimRequest.Errand.INSIDE, realm.tools().command("ip", "-batch", batch.toString()));
            }
        }
        files.addNetwork(
                networking,
                hostname,
                wiring,
                sharedWith,
                container(stage).privileges().readOnly());
    }

    private static Live owner(Stage stage, String service) throws IOException, InterruptedException {
        try {
            return stage.peers().live(new InstanceId(stage.id().project(), service, 1));
        } catch (IOException absent) {
            throw new IOException(service + ", whose network it shares, is not running", absent);
        }
    }

    private static Path source(Mount.Bind bind) throws IOException {
        Path source = Path.of(bind.source());
        if (bind.create() && Files.notExists(source, LinkOption.NOFOLLOW_LINKS)) {
            Folders.createOpen(source);
        }
        return source.toRealPath();
    }

    private Invocation underInit(Invocation invocation, OciMounts mounts) throws IOException {
        mounts.bind(Path.of(ContainerNeeds.init(realm.tools())).toRealPath(), OciConfig.INIT, true);
        List<String> command = Stream.concat(Stream.of(OciConfig.INIT, "--"), invocation.command().stream())
                .toList();
        return new Invocation(command, invocation.environment(), invocation.workingDir(), invocation.terminal());
    }

    @Override
    public ShimRequest joining(Stage stage, ProcessId main, Invocation invocation) throws IOException {
        boolean terminal = invocation.terminal() != null;
        String process = Json.write(config(stage).process(invocation, terminal));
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

    /** The shim has put it in the run's cgroups, which crun therefore leaves alone. */
    private ShimRequest crun(Stage stage, Path handover, boolean terminal, List<String> verb) throws IOException {
        List<String> arguments = new ArrayList<>(List.of(
                "--root=" + stores.tenancies().crunState(),
                "--cgroup-manager=disabled",
                "--log=file:" + handover.resolve("complaint")));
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

    private OciConfig config(Stage stage) throws IOException {
        ContainerSpec container = container(stage);
        Path root = stores.images().root(requireNonNull(container.pin()));
        if (Files.notExists(root)) {
            throw new IOException("the files of its image are gone; `reeve up` gets them again");
        }
        ImageUser user = ImageUser.resolve(
                root, stage.spec().process().user(), container.privileges().groups());
        if (!realm.hasManyUsers() && (user.uid() != 0 || user.gid() != 0)) {
            throw new IOException("it runs as user " + user.uid() + ", but " + ContainerNeeds.ONE_USER);
        }
        return new OciConfig(realm.facilities(), stage, user, descriptors);
    }

    @Override
    public ShimRequest intoNetwork(ProcessId main) {
        return Realm.inNetworkOf(main, new ShimRequest());
    }

    @Override
    public boolean hasLeftovers(RunNote note) {
        return stores.tenancies().isRunning(note.name());
    }

    @Override
    public void clearAway(RunNote note) throws IOException, InterruptedException {
        if (note.files().isEmpty()) {
            return; // its note was cut short, so nothing was made
        }
        stores.networks().detach(note);
        realm.remove(stores.tenancies().crunState().resolve(note.token()));
        noteUse(note.name());
        if (note.isOneOff()) {
            stores.tenancies().remove(note.name());
        } else {
            stores.tenancies().end(note.name());
        }
    }

    @Override
    public void destroy(InstanceId id) throws IOException, InterruptedException {
        stores.networks().forget(id);
        String name = RunNote.nameOf(id);
        if (stores.tenancies().exists(name)) {
            stores.tenancies().remove(name);
        }
    }

    /** It only decides which image goes first, which must not hold up a stop on a full disk. */
    private void noteUse(String name) {
        try {
            Optional<Tenancies.Tenancy> tenancy = stores.tenancies().read(name);
            if (tenancy.isPresent()) {
                stores.images().touch(tenancy.get().image());
            }
        } catch (IOException failure) {
            LOG.warn("cannot note the last use of the image of {}: {}", name, Errno.explain(failure));
        }
    }

    @Override
    public void deleteData(String project) throws IOException, InterruptedException {
        stores.volumes().removeAllOf(project, stores.volumeUses());
    }

    private static ContainerSpec container(Stage stage) {
        return requireNonNull(stage.spec().container());
    }
}
