package dev.reeve.volume;

import dev.reeve.image.unpack.Compression;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The copies of this machine's volumes. */
public record VolumeCopies(Volumes volumes, Volumes.Uses uses) implements Copies {
    @Override
    public Done snapshot(String volume, @Nullable String name) throws IOException, InterruptedException {
        volumes.require(volume);
        String chosen = name == null ? Volumes.now() : Mount.Named.check(name);
        Path target = volumes.snapshots(volume).resolve(chosen);
        if (Files.exists(target)) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    volume + " has a snapshot " + chosen + " already. Choose another name.");
        }
        List<String> running = writers(volume);
        Path draft = volumes.draft();
        try {
            copy(volume, draft.resolve("data"));
            volumes.keep(volume, draft.resolve("data"), chosen);
        } finally {
            volumes.forms().discard(draft);
        }
        return new Done(volume, chosen, running);
    }

    @Override
    public void removeSnapshot(String volume, String name) throws IOException, InterruptedException {
        volumes.forms().discard(volumes.condemn(existing(volume, name), "data"));
    }

    @Override
    public Done backUp(String volume, @Nullable String snapshot, OutputStream tar)
            throws IOException, InterruptedException {
        volumes.require(volume);
        List<String> running = snapshot == null ? writers(volume) : List.of();
        Path source = snapshot == null ? volumes.data(volume) : existing(volume, snapshot);
        if (!Forms.isDisk(source)) {
            Object folder = Files.getAttribute(source, "unix:ino");
            volumes.forms().pack(source, tar);
            if (!folder.equals(Files.getAttribute(source, "unix:ino", LinkOption.NOFOLLOW_LINKS))) {
                throw new IOException(volume + " was converted or restored while it was read; try again");
            }
            return new Done(volume, null, running);
        }
        Path draft = volumes.draft();
        try {
            if (snapshot == null) {
                copy(volume, draft.resolve("data"));
            } else {
                volumes.forms().copy(source, draft.resolve("data"));
            }
            volumes.forms().pack(draft.resolve("data"), tar);
        } finally {
            volumes.forms().discard(draft);
        }
        return new Done(volume, null, running);
    }

    @Override
    public Done restore(String volume, String snapshot) throws IOException, InterruptedException {
        Path source = existing(volume, snapshot);
        return replace(volume, target -> volumes.forms().copy(source, target));
    }

    /** The volume is made if there is none. It is a folder then, until a microVM next starts with it. */
    @Override
    public Done restore(String volume, InputStream archive) throws IOException, InterruptedException {
        return replace(volume, target -> {
            try (InputStream plain = Compression.undo(archive)) {
                volumes.forms().unpack(plain, target);
            }
        });
    }

    /** The data is replaced at once, when the new is whole. The old becomes a snapshot, so a wrong restore loses nothing. */
    private Done replace(String volume, Volumes.Filling filling) throws IOException, InterruptedException {
        refuseRunning(Mount.Named.check(volume));
        Path draft = volumes.draft();
        try {
            filling.into(draft.resolve("data"));
            return volumes.inTurn(volume, () -> {
                refuseRunning(volume);
                boolean isNew = volumes.create(volume, "", false);
                Path before = volumes.swap(volume, draft.resolve("data"), "before-restore");
                if (isNew) {
                    Files.delete(before);
                }
                return new Done(volume, isNew ? null : before.getFileName().toString(), List.of());
            });
        } finally {
            volumes.forms().discard(draft);
        }
    }

    /** A disk is copied as it is at one moment: no microVM starts with it, and one that has it holds it still. */
    private void copy(String volume, Path target) throws IOException, InterruptedException {
        Forms forms = volumes.forms();
        Path data = volumes.data(volume);
        volumes.inTurn(volume, () -> {
            Optional<VolumeAccess.Holder> writer = new VolumeAccess(volumes, uses)
                    .holders(volume).stream()
                            .filter(VolumeAccess.Holder::writes)
                            .findFirst();
            if (writer.isEmpty()) {
                forms.copy(data, target);
                return true;
            }
            volumes.frozen().add(writer.get().run() + "/" + volume);
            try (Freeze freeze = new Freeze(forms.realm(), forms.machines(), writer.get())) {
                freeze.await();
                forms.copy(data, target);
                freeze.release();
                return true;
            } finally {
                volumes.frozen().remove(writer.get().run() + "/" + volume);
            }
        });
    }

    /** Who could change it while it is read. */
    private List<String> writers(String volume) throws IOException, InterruptedException {
        return Forms.isDisk(volumes.data(volume)) ? List.of() : running(volume);
    }

    private void refuseRunning(String volume) throws IOException, InterruptedException {
        List<String> running = running(volume);
        if (!running.isEmpty()) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "Nothing was restored, because " + Values.some(running) + " runs with " + volume
                            + ". Stop that first.");
        }
    }

    private List<String> running(String volume) throws IOException, InterruptedException {
        return Volumes.usersOf(volume, uses.now(), true);
    }

    private Path existing(String volume, String snapshot) throws IOException {
        volumes.require(volume);
        Path path = volumes.snapshots(volume).resolve(Mount.Named.check(snapshot));
        if (Files.notExists(path)) {
            throw new RefusedException(
                    RefusedException.Kind.NOT_FOUND,
                    volume + " has no snapshot " + Values.quote(snapshot) + ". See `reeve volume ls`.");
        }
        return path;
    }
}
