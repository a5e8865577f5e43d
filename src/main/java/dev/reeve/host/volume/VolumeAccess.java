package dev.reeve.host.volume;

import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.host.disk.Ext4;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Gives runs their volumes, in the form that each needs, and so carries the data over when a service changes its
 * runtime. A disk has one writer, or any number of readers. A run's use must be on record before it asks.
 */
public record VolumeAccess(Volumes volumes, Volumes.Uses uses) {
    private static final int VERSION = 1;

    /** What an image has for a new volume, if anything. */
    public interface Seed {
        Optional<Path> find() throws IOException, InterruptedException;
    }

    /**
     * A microVM that has a disk.
     *
     * @param run as its note names it
     * @param user {@code PROJECT/SERVICE}
     * @param folder the run's own
     * @param target where its guest has the volume
     */
    public record Holder(String run, String user, boolean writes, String folder, String target) {}

    private record Note(int version, Holder holder) {}

    /** Returns its directory. An empty one takes the image's files and their owner, if {@code mayFill}. */
    public Path open(InstanceId id, Mount.Volume mount, boolean mayFill, Seed seed)
            throws IOException, InterruptedException {
        String name = VolumeNames.of(id, mount);
        return volumes.inTurn(name, () -> {
            Path data = volumes.data(name);
            if (VolumeBackend.isDisk(data)) {
                refuse(name, holders(name).stream().map(Holder::user), "a microVM");
                convert(name, target -> volumes.backend().toDirectory(data, target));
            }
            prepare(id, mount, mayFill, seed);
            return data;
        });
    }

    /** The same for a microVM. Returns its disk, which it has until {@link #detach}. */
    public Path attach(InstanceId id, Mount.Volume mount, Holder own, boolean mayFill, Seed seed)
            throws IOException, InterruptedException {
        String name = VolumeNames.of(id, mount);
        return volumes.inTurn(name, () -> {
            Path data = volumes.data(name);
            refuse(
                    name,
                    holders(name).stream()
                            .filter(other -> !other.run().equals(own.run()) && (other.writes() || own.writes()))
                            .map(Holder::user),
                    "another microVM");
            if (!VolumeBackend.isDisk(data)) {
                refuse(
                        name,
                        uses.now().stream()
                                .filter(use -> use.volume().equals(name) && use.running() && !use.microvm())
                                .map(Volumes.Use::user),
                        "a container");
            }
            prepare(id, mount, mayFill, seed);
            if (!VolumeBackend.isDisk(data)) {
                convert(name, target -> volumes.backend().toDisk(data, target, mount.size()));
            }
            Path disk = volumes.backend().open(data, own.writes() ? mount.size() : null);
            if (!own.writes() && Ext4.needsRecovery(disk)) {
                volumes.backend().microvmHost().replay(disk);
            }
            Directories.createPrivate(volumes.holders(name));
            Directories.replace(volumes.holders(name).resolve(own.run() + ".json"), Json.write(new Note(VERSION, own)));
            return disk;
        });
    }

    /** When the run's VMM is gone. */
    public void detach(String run, List<String> names) throws IOException {
        for (String name : names) {
            Files.deleteIfExists(volumes.holders(name).resolve(run + ".json"));
        }
    }

    /** Makes a directory that serves as a volume for one run, and is none of the machine's. */
    public Path passing(Path data, Seed seed) throws IOException, InterruptedException {
        Directories.createOpen(data);
        Optional<Path> source = seed.find();
        if (source.isPresent()) {
            volumes.backend().copy(source.get(), data);
        }
        return data;
    }

    /** A run's directory is there from before its note until after its VMM, and is gone after a reboot. */
    List<Holder> holders(String name) throws IOException {
        List<Holder> holders = new ArrayList<>();
        for (Path file : Directories.list(volumes.holders(name))) {
            if (file.toString().endsWith(".json")) {
                StoredJson.read(file, VERSION, Note.class)
                        .map(Note::holder)
                        .filter(holder -> Files.exists(Path.of(holder.folder())))
                        .ifPresent(holders::add);
            }
        }
        return holders;
    }

    private static void refuse(String name, Stream<String> rivals, String kind) throws IOException {
        List<String> users = rivals.distinct().toList();
        if (!users.isEmpty()) {
            throw new IOException("the volume " + name + " is in use by " + Values.some(users) + ", " + kind
                    + ", and a microVM's disk has only one writer; stop that first");
        }
    }

    /** A copy that a crash cut short is made again. One that was restored or made by hand becomes the project's own. */
    private void prepare(InstanceId id, Mount.Volume mount, boolean mayFill, Seed seed)
            throws IOException, InterruptedException {
        String name = VolumeNames.of(id, mount);
        boolean external = mount.source() != null && mount.source().external();
        if (external && !volumes.exists(name)) {
            throw new IOException(Volumes.absence(name));
        }
        boolean isNew = volumes.create(name, id.project(), mount.source() == null);
        Path data = volumes.data(name);
        Volumes.Note note = volumes.note(name);
        Optional<Path> source =
                !VolumeBackend.isDisk(data) && mount.copy() && (note.filling() || ((isNew || mayFill) && isEmpty(data)))
                        ? seed.find()
                        : Optional.empty();
        if (source.isPresent()) {
            volumes.update(name, note.project(), true);
            volumes.backend().copy(source.get(), data);
        }
        volumes.update(name, note.project().isEmpty() && !external ? id.project() : note.project(), false);
    }

    private void convert(String name, Volumes.Filling filling) throws IOException, InterruptedException {
        Path draft = volumes.draft();
        try {
            filling.into(draft.resolve("data"));
            volumes.move(volumes.swap(name, draft.resolve("data"), "before-conversion"), draft.resolve("data"));
        } catch (IOException failure) {
            throw new IOException(
                    "cannot carry the volume " + name + " over, and has left it as it was: " + Errno.explain(failure),
                    failure);
        } finally {
            volumes.backend().discard(draft);
        }
    }

    /** One that this user cannot look into has been given to a container's user already. */
    private static boolean isEmpty(Path data) throws IOException {
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(data)) {
            return !entries.iterator().hasNext();
        } catch (AccessDeniedException closed) {
            return false;
        }
    }
}
