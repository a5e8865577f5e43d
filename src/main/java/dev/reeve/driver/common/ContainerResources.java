package dev.reeve.driver.common;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.host.image.LocalImages;
import dev.reeve.host.network.Networks;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.volume.VolumeAccess;
import dev.reeve.host.volume.VolumeUsers;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's stores, and the part in them of a run from an image. */
public record ContainerResources(
        LocalImages images, Volumes volumes, VolumeAccess access, Networks networks, ContainerStore tenancies) {

    private static final Logger LOG = LoggerFactory.getLogger(ContainerResources.class);

    /** Puts its use of its image and volumes on record, and makes its directory. {@code lasts} says which are the machine's. */
    public ContainerContext begin(RunContext stage, Predicate<Mount.Volume> lasts) throws IOException {
        ContainerSpec container = stage.spec().requireContainer();
        Directories.createAnew(stage.note().files().orElseThrow());
        List<String> names = VolumeNames.matching(stage.id(), container, lasts);
        tenancies.begin(stage, requireNonNull(container.pin()), names);
        volumes.users()
                .add(new VolumeUsers.User(
                        stage.note(), stage.id().project() + "/" + stage.id().name(), names));
        return tenant(stage);
    }

    /** See {@link Furnisher#adopt}. */
    void adopt(LaunchRecord note) {
        Optional<ContainerStore.Tenancy> tenancy = note.name().isEmpty() ? Optional.empty() : read(note.name());
        try {
            if (tenancy.isPresent()) {
                volumes.users()
                        .adopt(new VolumeUsers.User(
                                note, tenancy.get().user(), tenancy.get().volumes()));
            }
        } catch (IOException failure) {
            LOG.warn("cannot make sure that {} is not frozen: {}", note.name(), Errno.explain(failure));
        }
    }

    public ContainerContext tenant(RunContext stage) throws IOException {
        ContainerSpec container = stage.spec().requireContainer();
        Path root = images.root(requireNonNull(container.pin()));
        if (Files.notExists(root)) {
            throw new IOException("the files of its image are gone; `reeve up` gets them again");
        }
        return new ContainerContext(
                stage,
                root,
                ImageUser.resolve(
                        root,
                        stage.spec().process().user(),
                        container.privileges().groups()),
                HostIdentity.of(stage.id(), container.networking()));
    }

    /** See {@link Furnisher#clearAway}. */
    public void clearAway(LaunchRecord note) throws IOException, InterruptedException {
        volumes.users().remove(note);
        if (note.files().isEmpty()) {
            return; // its note was cut short, so nothing was made
        }
        networks.detach(note);
        Optional<ContainerStore.Tenancy> tenancy = read(note.name());
        if (tenancy.isPresent()) {
            access.detach(note.name(), tenancy.get().volumes());
            noteUse(tenancy.get());
        }
        if (note.isOneOff()) {
            tenancies.remove(note.name());
        } else {
            tenancies.end(note.name());
        }
    }

    public void destroy(InstanceId id) throws IOException, InterruptedException {
        networks.forget(id);
        String name = LaunchRecord.nameOf(id);
        if (tenancies.exists(name)) {
            tenancies.remove(name);
        }
    }

    /** A damaged note must not hold up a stop. */
    private Optional<ContainerStore.Tenancy> read(String name) {
        try {
            return tenancies.read(name);
        } catch (IOException failure) {
            LOG.warn("cannot tell what {} had: {}", name, Errno.explain(failure));
            return Optional.empty();
        }
    }

    /** It only decides which image goes first, which must not hold up a stop on a full disk. */
    private void noteUse(ContainerStore.Tenancy tenancy) {
        try {
            images.touch(tenancy.image());
        } catch (IOException failure) {
            LOG.warn("cannot note the last use of the image of {}: {}", tenancy.user(), Errno.explain(failure));
        }
    }
}
