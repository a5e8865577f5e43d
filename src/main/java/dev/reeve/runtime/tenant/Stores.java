package dev.reeve.runtime.tenant;

import static java.util.Objects.requireNonNull;

import dev.reeve.image.Images;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.network.Networks;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.Stage;
import dev.reeve.volume.VolumeAccess;
import dev.reeve.volume.VolumeUsers;
import dev.reeve.volume.Volumes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's stores, and the part in them of a run from an image. */
public record Stores(Images images, Volumes volumes, VolumeAccess access, Networks networks, Tenancies tenancies) {

    private static final Logger LOG = LoggerFactory.getLogger(Stores.class);

    /** Puts its use of its image and volumes on record, and makes its folder. {@code lasts} says which are the machine's. */
    public Tenant begin(Stage stage, Predicate<Mount.Volume> lasts) throws IOException {
        ContainerSpec container = requireNonNull(stage.spec().container());
        Folders.createAnew(stage.note().files().orElseThrow());
        List<String> names = Volumes.namesOf(stage.id(), container, lasts);
        tenancies.begin(stage, requireNonNull(container.pin()), names);
        volumes.users()
                .add(new VolumeUsers.User(
                        stage.note(), stage.id().project() + "/" + stage.id().name(), names));
        return tenant(stage);
    }

    /** See {@link Furnisher#adopt}. */
    void adopt(RunNote note) {
        Optional<Tenancies.Tenancy> tenancy = note.name().isEmpty() ? Optional.empty() : read(note.name());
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

    public Tenant tenant(Stage stage) throws IOException {
        ContainerSpec container = requireNonNull(stage.spec().container());
        Path root = images.root(requireNonNull(container.pin()));
        if (Files.notExists(root)) {
            throw new IOException("the files of its image are gone; `reeve up` gets them again");
        }
        return new Tenant(
                stage,
                root,
                ImageUser.resolve(
                        root,
                        stage.spec().process().user(),
                        container.privileges().groups()),
                HostIdentity.of(stage.id(), container.networking()));
    }

    /** See {@link Furnisher#clearAway}. */
    public void clearAway(RunNote note) throws IOException, InterruptedException {
        volumes.users().remove(note);
        if (note.files().isEmpty()) {
            return; // its note was cut short, so nothing was made
        }
        networks.detach(note);
        Optional<Tenancies.Tenancy> tenancy = read(note.name());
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
        String name = RunNote.nameOf(id);
        if (tenancies.exists(name)) {
            tenancies.remove(name);
        }
    }

    /** A damaged note must not hold up a stop. */
    private Optional<Tenancies.Tenancy> read(String name) {
        try {
            return tenancies.read(name);
        } catch (IOException failure) {
            LOG.warn("cannot tell what {} had: {}", name, Errno.explain(failure));
            return Optional.empty();
        }
    }

    /** It only decides which image goes first, which must not hold up a stop on a full disk. */
    private void noteUse(Tenancies.Tenancy tenancy) {
        try {
            images.touch(tenancy.image());
        } catch (IOException failure) {
            LOG.warn("cannot note the last use of the image of {}: {}", tenancy.user(), Errno.explain(failure));
        }
    }
}
