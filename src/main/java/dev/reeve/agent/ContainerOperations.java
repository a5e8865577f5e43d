package dev.reeve.agent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ContainersApi;
import dev.reeve.api.Event;
import dev.reeve.api.VolumesApi;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.common.ContainerStore;
import dev.reeve.host.image.ImageSession;
import dev.reeve.host.image.LocalImages;
import dev.reeve.host.image.StoredImage;
import dev.reeve.host.network.Networks;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.volume.VolumeAccess;
import dev.reeve.host.volume.VolumeCopies;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The operations on images, volumes and networks, with what the goals and the containers say of who uses them. */
record ContainerOperations(
        EventLoop loop,
        LocalImages store,
        Volumes volumeStore,
        Networks fabric,
        ContainerStore tenancies,
        MicrovmHost machines)
        implements ContainersApi, VolumesApi {
    private static final Logger LOG = LoggerFactory.getLogger(ContainerOperations.class);

    ContainerResources resources() {
        return new ContainerResources(
                store, volumeStore, new VolumeAccess(volumeStore, this::volumeUses), fabric, tenancies);
    }

    /** Before any run is adopted or begun. */
    void recover(List<Goal> goals) throws IOException {
        fabric.recover(
                project -> Goal.instancesToKeep(goals.stream()
                        .filter(goal -> goal.project().equals(project))
                        .toList()),
                tenancies::isRunning);
        machines.recover();
        volumeStore.sweep(
                failure -> LOG.warn("cannot remove an unfinished copy of a volume: {}", failure.getMessage()));
    }

    /** Once the loop runs. An agent that died while it unpacked or built an image may have left a whole root. */
    void sweepImages() {
        if (store.hasDrafts()) {
            Thread.startVirtualThread(() -> {
                try {
                    tidy(Set.of());
                } catch (InterruptedException shutdown) {
                    Thread.currentThread().interrupt();
                }
            });
        }
    }

    @Override
    public List<LocalImages.Info> images() throws IOException, InterruptedException {
        return store.list(this::imageUses);
    }

    @Override
    public LocalImages.Info pull(
            ImageReference reference, Platform platform, Map<String, String> environment, AgentApi.Progress progress)
            throws IOException, InterruptedException {
        return take(
                        environment,
                        "pull " + reference,
                        progress,
                        (work, relay) ->
                                List.of(work.pull(reference, platform, relay.watcher(reference.toString(), ""))))
                .getFirst();
    }

    @Override
    public List<LocalImages.Info> load(
            @Nullable Path path, InputStream input, @Nullable ImageReference name, AgentApi.Progress progress)
            throws IOException, InterruptedException {
        return take(
                Map.of(),
                "load " + (path == null ? "standard input" : path),
                progress,
                (work, relay) -> path == null
                        ? work.load(input, name, relay.watcher(""))
                        : work.load(path, name, relay.watcher("")));
    }

    private interface Taking {
        List<StoredImage> run(ImageSession work, ProgressRelay relay) throws IOException, InterruptedException;
    }

    private List<LocalImages.Info> take(
            Map<String, String> environment, String what, AgentApi.Progress progress, Taking taking)
            throws IOException, InterruptedException {
        List<StoredImage> taken = List.of();
        try (ImageSession work = store.begin(ImageSession.Wishes.none(environment))) {
            ProgressRelay relay = new ProgressRelay(progress);
            taken = relay.run(() -> taking.run(work, relay));
        } catch (IOException failure) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, "Cannot " + what + ": " + Errno.explain(failure) + ".");
        } finally {
            tidy(taken.stream().map(StoredImage::id).collect(toSet())).forEach(eviction -> progress.note("", eviction));
        }
        List<LocalImages.Use> uses = imageUses();
        return taken.stream().map(image -> LocalImages.describe(image, uses)).toList();
    }

    /** Keeps the images within their limit, and removes what a failure left. Returns a line for each that went. */
    List<String> tidy(Set<String> spared) throws InterruptedException {
        try {
            List<String> evictions = store.evict(this::imageUses, spared).removed().stream()
                    .map(image -> "image " + image + " removed, to stay within images.max_size")
                    .toList();
            loop.tell((core, _) -> {
                evictions.forEach(eviction -> core.announce(Event.Type.IMAGE_EVICTED, eviction));
                core.watchDisks();
            });
            return evictions;
        } catch (IOException failure) {
            LOG.warn("cannot remove unused images: {}", Errno.explain(failure));
            return List.of();
        }
    }

    @Override
    public LocalImages.Removal removeImage(String nameOrId) throws IOException, InterruptedException {
        return store.remove(nameOrId, this::imageUses);
    }

    @Override
    public LocalImages.Removal pruneImages(boolean alsoLocal) throws IOException, InterruptedException {
        return store.prune(this::imageUses, alsoLocal);
    }

    @Override
    public List<Volumes.Info> volumes() throws IOException, InterruptedException {
        return volumeStore.list(this::volumeUses);
    }

    @Override
    public boolean createVolume(String name) throws IOException, InterruptedException {
        return volumeStore.create(name, "", false);
    }

    @Override
    public void removeVolume(String name) throws IOException, InterruptedException {
        volumeStore.remove(name, this::volumeUses);
    }

    @Override
    public VolumeCopies copies() {
        return new VolumeCopies(volumeStore, this::volumeUses);
    }

    @Override
    public List<Networks.Info> networks() {
        return fabric.list();
    }

    @Override
    public void createNetwork(NetworkSpec spec) throws IOException, InterruptedException {
        fabric.create(spec);
    }

    @Override
    public void removeNetwork(String name) throws IOException, InterruptedException {
        fabric.remove(name);
    }

    private List<LocalImages.Use> imageUses() throws IOException, InterruptedException {
        List<LocalImages.Use> uses = new ArrayList<>();
        eachContainer((id, spec) -> uses.add(new LocalImages.Use(
                id.project() + "/" + id.name(),
                requireNonNull(spec.requireContainer().pin()),
                spec.requireContainer().image().reference())));
        tenancies.all().forEach(tenancy -> uses.add(new LocalImages.Use(tenancy.user(), tenancy.image(), null)));
        return uses;
    }

    private List<Volumes.Use> volumeUses() throws IOException, InterruptedException {
        List<Volumes.Use> uses = new ArrayList<>();
        eachContainer((id, spec) -> VolumeNames.matching(id, spec.requireContainer(), _ -> true)
                .forEach(volume ->
                        uses.add(new Volumes.Use(id.project() + "/" + id.name(), volume, spec.isMicrovm(), false))));
        tenancies
                .all()
                .forEach(tenancy -> tenancy.volumes()
                        .forEach(volume -> uses.add(
                                new Volumes.Use(tenancy.user(), volume, tenancy.microvm(), tenancy.running()))));
        return uses;
    }

    /** In every version that a goal may still start. A service without replicas counts as having its first. */
    private void eachContainer(BiConsumer<InstanceId, ServiceSpec> action) throws InterruptedException {
        for (Goal goal : loop.ask((core, _) -> core.goals().toList())) {
            goal.specs()
                    .filter(ServiceSpec::usesImage)
                    .forEach(spec -> (goal.allocated() != null
                                    ? goal.replicas()
                                    : IntStream.rangeClosed(
                                            1, Math.max(1, goal.spec().policy().replicas())))
                            .forEach(replica -> action.accept(
                                    new InstanceId(goal.project(), goal.spec().name(), replica), spec)));
        }
    }
}
