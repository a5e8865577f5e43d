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
 * Provides volumes to runs, as a directory or a disk. It converts the data when a service changes its runtime. A disk
 * has one writer or any number of readers. A run's use must be recorded before it requests a volume.
 */
public record VolumeAccess(Volumes volumes, Volumes.Uses uses) {
    private static final int VERSION = 1;

    /** Finds the directory in an image that a new volume is populated from, if there is one. */
    public interface Seed {
        Optional<Path> find() throws IOException, InterruptedException;
    }

    /**
     * A microVM that has a volume's disk attached.
     *
     * @param run the name in the run's launch record
     * @param user {@code PROJECT/SERVICE}
     * @param folder the run's directory
     * @param target the mount point in the guest
     */
    public record Holder(String run, String user, boolean writes, String folder, String target) {}

    private record HolderFile(int version, Holder holder) {}

    /** Returns a volume's directory. If {@code mayFill}, an empty one gets the image's files and their owner. */
    public Path open(InstanceId id, Mount.Volume mount, boolean mayFill, Seed seed)
            throws IOException, InterruptedException {
        String name = VolumeNames.of(id, mount);
        return volumes.withLock(name, () -> {
            Path data = volumes.data(name);
            if (VolumeBackend.isDisk(data)) {
                refuseIfInUse(name, holders(name).stream().map(Holder::user), "a microVM");
                convert(name, target -> volumes.backend().toDirectory(data, target));
            }
            prepare(id, mount, mayFill, seed);
            return data;
        });
    }

    /** Like {@link #open}, for a microVM. Returns the disk, which the run holds until {@link #detach}. */
    public Path attach(InstanceId id, Mount.Volume mount, Holder holder, boolean mayFill, Seed seed)
            throws IOException, InterruptedException {
        String name = VolumeNames.of(id, mount);
        return volumes.withLock(name, () -> {
            Path data = volumes.data(name);
            Stream<Holder> conflicting = holders(name).stream()
                    .filter(other -> !other.run().equals(holder.run()) && (other.writes() || holder.writes()));
            refuseIfInUse(name, conflicting.map(Holder::user), "another microVM");
            if (!VolumeBackend.isDisk(data)) {
                Stream<Volumes.Use> containers =
                        uses.now().stream().filter(use -> use.volume().equals(name) && use.running() && !use.microvm());
                refuseIfInUse(name, containers.map(Volumes.Use::user), "a container");
            }
            prepare(id, mount, mayFill, seed);
            if (!VolumeBackend.isDisk(data)) {
                convert(name, target -> volumes.backend().toDisk(data, target, mount.size()));
            }
            Path disk = volumes.backend().open(data, holder.writes() ? mount.size() : null);
            if (!holder.writes() && Ext4.needsRecovery(disk)) {
                volumes.backend().microvmHost().replay(disk);
            }
            Directories.createPrivate(volumes.holders(name));
            Directories.replace(
                    volumes.holders(name).resolve(holder.run() + ".json"), Json.write(new HolderFile(VERSION, holder)));
            return disk;
        });
    }

    /** Releases a run's disks. Call after its VMM has exited. */
    public void detach(String run, List<String> names) throws IOException {
        for (String name : names) {
            Files.deleteIfExists(volumes.holders(name).resolve(run + ".json"));
        }
    }

    /** Creates a directory that acts as a volume for one run, and is not listed among the volumes. */
    public Path createEphemeral(Path data, Seed seed) throws IOException, InterruptedException {
        Directories.createPublic(data);
        Optional<Path> source = seed.find();
        if (source.isPresent()) {
            volumes.backend().copy(source.get(), data);
        }
        return data;
    }

    /**
     * Returns the holders whose run directory exists. That directory is created before the holder's file, outlives the
     * VMM, and is gone after a reboot.
     */
    List<Holder> holders(String name) throws IOException {
        List<Holder> holders = new ArrayList<>();
        for (Path file : Directories.list(volumes.holders(name))) {
            if (file.toString().endsWith(".json")) {
                StoredJson.read(file, VERSION, HolderFile.class)
                        .map(HolderFile::holder)
                        .filter(holder -> Files.exists(Path.of(holder.folder())))
                        .ifPresent(holders::add);
            }
        }
        return holders;
    }

    private static void refuseIfInUse(String name, Stream<String> otherUsers, String kind) throws IOException {
        List<String> users = otherUsers.distinct().toList();
        if (!users.isEmpty()) {
            throw new IOException("the volume " + name + " is in use by " + Values.listAbbreviated(users) + ", " + kind
                    + ", and a microVM's disk has only one writer; stop that first");
        }
    }

    /**
     * Creates and populates a volume, repeating a copy that a crash interrupted. The project adopts a volume that was
     * restored or created by hand.
     */
    private void prepare(InstanceId id, Mount.Volume mount, boolean mayFill, Seed seed)
            throws IOException, InterruptedException {
        String name = VolumeNames.of(id, mount);
        boolean external = mount.source() != null && mount.source().external();
        if (external && !volumes.exists(name)) {
            throw new IOException(Volumes.missingExternalMessage(name));
        }
        boolean isNew = volumes.create(name, id.project(), mount.source() == null);
        Path data = volumes.data(name);
        VolumeMetadata metadata = volumes.metadata(name);
        boolean needsSeed = !VolumeBackend.isDisk(data)
                && mount.copy()
                && (metadata.filling() || ((isNew || mayFill) && isEmpty(data)));
        Optional<Path> source = needsSeed ? seed.find() : Optional.empty();
        if (source.isPresent()) {
            volumes.update(name, metadata.project(), true);
            volumes.backend().copy(source.get(), data);
        }
        volumes.update(name, metadata.project().isEmpty() && !external ? id.project() : metadata.project(), false);
    }

    private void convert(String name, Volumes.DataWriter writer) throws IOException, InterruptedException {
        Path temporary = volumes.createTempDirectory();
        try {
            writer.writeTo(temporary.resolve("data"));
            volumes.move(volumes.swap(name, temporary.resolve("data"), "before-conversion"), temporary.resolve("data"));
        } catch (IOException failure) {
            throw new IOException(
                    "cannot convert the volume " + name + ", which is unchanged: " + Errno.explain(failure), failure);
        } finally {
            volumes.backend().discard(temporary);
        }
    }

    /** An unreadable directory already belongs to a container's user, so it does not count as empty. */
    private static boolean isEmpty(Path data) throws IOException {
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(data)) {
            return !entries.iterator().hasNext();
        } catch (AccessDeniedException closed) {
            return false;
        }
    }
}
