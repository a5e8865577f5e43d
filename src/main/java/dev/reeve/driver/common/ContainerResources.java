package dev.reeve.driver.common;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.driver.RunContext;
import dev.reeve.host.image.LocalImages;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.network.Networks;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.volume.VolumeAccess;
import dev.reeve.host.volume.VolumeUsers;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Acquires and releases the image, volumes and networks of a container or microVM. */
public record ContainerResources(
        LocalImages images, Volumes volumes, VolumeAccess access, Networks networks, ContainerStore store) {

    private static final Logger LOG = LoggerFactory.getLogger(ContainerResources.class);

    /** Creates the run's directory, and records its image and volumes. {@code persistent} selects the stored volumes. */
    public ContainerContext begin(RunContext run, Predicate<Mount.Volume> persistent) throws IOException {
        ContainerSpec container = run.spec().requireContainer();
        Directories.createExclusive(run.directory());
        List<String> names = VolumeNames.matching(run.id(), container, persistent);
        store.begin(run, requireNonNull(container.pin()), names);
        volumes.users().add(new VolumeUsers.User(run.record(), run.serviceName(), names));
        return context(run);
    }

    /** Gives the run its addresses. A one-off run gets no names, published ports or fixed addresses. */
    public NetworkAttachment attachNetworks(RunContext run) throws IOException, InterruptedException {
        return networks.attach(run.id(), run.spec(), run.record(), !run.record().isOneOff());
    }

    /** Returns the image's files at a volume's target, which a new volume starts with. */
    public VolumeAccess.Seed seed(ContainerSpec container, Mount.Volume volume) {
        return () -> images.directoryIn(requireNonNull(container.pin()), volume.target());
    }

    void adopt(LaunchRecord record) {
        ContainerStore.Entry stored = record.name().isEmpty() ? null : read(record.name());
        try {
            if (stored != null) {
                volumes.users().adopt(new VolumeUsers.User(record, stored.user(), stored.volumes()));
            }
        } catch (IOException failure) {
            LOG.warn("cannot make sure that {} is not frozen: {}", record.name(), Errno.explain(failure));
        }
    }

    public ContainerContext context(RunContext run) throws IOException {
        ContainerSpec container = run.spec().requireContainer();
        Path root = images.root(requireNonNull(container.pin()));
        if (Files.notExists(root)) {
            throw new IOException("the files of its image are missing; run `reeve up` to fetch them again");
        }
        List<String> groups = container.privileges().groups();
        ImageUser user = ImageUser.resolve(root, run.spec().process().user(), groups);
        return new ContainerContext(run, root, user, HostIdentity.of(run.id(), container.networking()));
    }

    public void cleanUp(LaunchRecord record) throws IOException, InterruptedException {
        volumes.users().remove(record);
        if (record.files().isEmpty()) {
            return; // the record is truncated, so nothing was created
        }
        networks.detach(record);
        ContainerStore.Entry stored = read(record.name());
        if (stored != null) {
            access.detach(record.name(), stored.volumes());
            touchImage(stored);
        }
        if (record.isOneOff()) {
            store.remove(record.name());
        } else {
            store.end(record.name());
        }
    }

    public void destroy(InstanceId id) throws IOException, InterruptedException {
        networks.forget(id);
        store.remove(LaunchRecord.nameOf(id));
    }

    /** Logs a read error instead of throwing it, so that it cannot block a stop. */
    private ContainerStore.@Nullable Entry read(String name) {
        try {
            return store.read(name).orElse(null);
        } catch (IOException failure) {
            LOG.warn("cannot read the metadata of {}: {}", name, Errno.explain(failure));
            return null;
        }
    }

    /** The time of last use only decides which image is evicted first, so a full disk must not block a stop here. */
    private void touchImage(ContainerStore.Entry stored) {
        try {
            images.touch(stored.image());
        } catch (IOException failure) {
            LOG.warn("cannot record the last use of the image of {}: {}", stored.user(), Errno.explain(failure));
        }
    }
}
