package dev.reeve.host.volume;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.VolumeCopyResult;
import dev.reeve.base.archive.Compression;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Implements snapshots, backups and restores of this machine's volumes. */
public record VolumeCopies(Volumes volumes, Volumes.Uses uses) {
    private interface TemporaryWork<T> {
        T into(Path target) throws IOException, InterruptedException;
    }

    public VolumeCopyResult snapshot(String volume, @Nullable String name, boolean live)
            throws IOException, InterruptedException {
        String chosen = name == null ? Volumes.timestamp() : Mount.Named.check(name);
        try (CopySource source = source(volume, null)) {
            refuseDuplicateSnapshot(volume, chosen);
            List<String> running = unfrozen(volume, live);
            return inTemporaryDirectory(copy -> {
                Duration frozen = source.read(() -> copy(volume, copy, live));
                // Sync before taking the lock, because starts wait for that lock.
                Directories.syncFileSystem(requireNonNull(copy.getParent()));
                return volumes.withLock(volume, () -> {
                    source.requireInPlace();
                    refuseDuplicateSnapshot(volume, chosen);
                    volumes.saveSnapshot(volume, copy, chosen);
                    return new VolumeCopyResult(volume, chosen, running, frozen.toMillis());
                });
            });
        }
    }

    public void removeSnapshot(String volume, String name) throws IOException, InterruptedException {
        volumes.backend().discard(volumes.moveAside(existing(volume, name), "data"));
    }

    public VolumeCopyResult backUp(String volume, @Nullable String snapshot, boolean live, OutputStream tar)
            throws IOException, InterruptedException {
        BackupArchive archive = new BackupArchive(volume, tar);
        try (CopySource source = source(volume, snapshot)) {
            List<String> running = snapshot == null ? unfrozen(volume, live) : List.of();
            Duration frozen = Duration.ZERO;
            if (!VolumeBackend.isDisk(source.path()) && (live || snapshot != null)) {
                pack(source, archive);
            } else if (snapshot != null) {
                // The guest that reads a disk may also write to it, so it gets a copy.
                inTemporaryDirectory(copy -> {
                    copyWhole(source, copy);
                    volumes.backend().pack(copy, archive);
                    return true;
                });
            } else {
                frozen = packPointInTime(volume, source, live, archive);
            }
            archive.complete();
            return new VolumeCopyResult(volume, null, running, frozen.toMillis());
        } catch (IOException | RefusedException failure) {
            archive.markFailed();
            throw failure;
        }
    }

    /** Archives a point-in-time copy, so that a slow reader cannot prolong a freeze or delay a start. */
    private Duration packPointInTime(String volume, CopySource source, boolean live, OutputStream tar)
            throws IOException, InterruptedException {
        try {
            return inTemporaryDirectory(copy -> {
                Duration frozen = source.read(() -> copy(volume, copy, live));
                volumes.backend().pack(copy, tar);
                return frozen;
            });
        } catch (IncrementalCopy.NoSpaceException full) {
            long starts = volumes.users().starts(volume);
            if (VolumeBackend.isDisk(source.path())) {
                throw full;
            }
            if (!volumes.users().of(Set.of(volume)).isEmpty()) {
                throw new IOException(full.getMessage() + "; stop what runs with it first, or add --live", full);
            }
            pack(source, tar);
            if (volumes.users().starts(volume) != starts) {
                throw new IOException(full.getMessage() + ", and a service started while the volume was read", full);
            }
            return Duration.ZERO;
        }
    }

    private void pack(CopySource source, OutputStream tar) throws IOException, InterruptedException {
        source.read(() -> {
            volumes.backend().pack(source.path(), tar);
            return true;
        });
    }

    private void copyWhole(CopySource source, Path target) throws IOException, InterruptedException {
        source.read(() -> {
            volumes.backend().copy(source.path(), target);
            return true;
        });
    }

    public VolumeCopyResult restore(String volume, String snapshot) throws IOException, InterruptedException {
        try (CopySource source = source(volume, snapshot)) {
            return replace(volume, target -> copyWhole(source, target));
        }
    }

    /** Creates the volume if necessary. The restored data is a directory until a microVM next uses it. */
    public VolumeCopyResult restore(String volume, InputStream archive) throws IOException, InterruptedException {
        return replace(volume, target -> {
            try (InputStream plain = Compression.decompress(archive)) {
                volumes.backend().unpack(plain, target);
            }
        });
    }

    /** Swaps in the new data atomically once it is complete. The old data becomes a snapshot, so nothing is lost. */
    private VolumeCopyResult replace(String volume, Volumes.DataWriter writer)
            throws IOException, InterruptedException {
        refuseRunning(Mount.Named.check(volume));
        return inTemporaryDirectory(fresh -> {
            writer.writeTo(fresh);
            return volumes.withLock(volume, () -> {
                refuseRunning(volume);
                boolean isNew = volumes.create(volume, "", false);
                Path before = volumes.swap(volume, fresh, "before-restore");
                if (isNew) {
                    Files.delete(before);
                }
                return new VolumeCopyResult(
                        volume, isNew ? null : before.getFileName().toString(), List.of(), 0);
            });
        });
    }

    /** Runs work in a temporary directory, and removes that even if a disconnected caller interrupted this thread. */
    private <T> T inTemporaryDirectory(TemporaryWork<T> work) throws IOException, InterruptedException {
        Path temporary = volumes.createTempDirectory();
        try {
            return work.into(temporary.resolve("data"));
        } finally {
            boolean interrupted = Thread.interrupted();
            volumes.backend().discard(temporary);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Duration copy(String volume, Path target, boolean live) throws IOException, InterruptedException {
        return PointInTimeCopy.take(new VolumeAccess(volumes, uses), Map.of(volume, target), live);
    }

    private CopySource source(String volume, @Nullable String snapshot) throws IOException {
        volumes.require(volume);
        return snapshot == null
                ? new CopySource(volume, volumes.data(volume))
                : new CopySource("the snapshot " + snapshot, existing(volume, snapshot));
    }

    /** Returns the services that could change the volume while it is read. */
    private List<String> unfrozen(String volume, boolean live) throws IOException, InterruptedException {
        return live && !VolumeBackend.isDisk(volumes.data(volume)) ? running(volume) : List.of();
    }

    private void refuseDuplicateSnapshot(String volume, String snapshot) {
        if (Files.exists(volumes.snapshots(volume).resolve(snapshot), LinkOption.NOFOLLOW_LINKS)) {
            throw new RefusedException(
                    ErrorCode.CONFLICT, volume + " has a snapshot " + snapshot + " already. Choose another name.");
        }
    }

    private void refuseRunning(String volume) throws IOException, InterruptedException {
        List<String> running = running(volume);
        if (!running.isEmpty()) {
            String reason = Values.listAbbreviated(running) + " runs with " + volume + ". Stop that first.";
            throw new RefusedException(ErrorCode.CONFLICT, "Nothing was restored, because " + reason);
        }
    }

    private List<String> running(String volume) throws IOException, InterruptedException {
        return Volumes.usersOf(volume, uses.now(), true);
    }

    private Path existing(String volume, String snapshot) throws IOException {
        volumes.require(volume);
        Path path = volumes.snapshots(volume).resolve(Mount.Named.check(snapshot));
        if (Files.notExists(path)) {
            String problem = volume + " has no snapshot " + Values.quote(snapshot);
            throw new RefusedException(ErrorCode.NOT_FOUND, problem + ". See `reeve volume ls`.");
        }
        return path;
    }
}
