package dev.reeve.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.image.unpack.Compression;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Values;
import dev.reeve.realm.Chore;
import dev.reeve.runtime.shim.RunNote;
import java.io.ByteArrayOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Snapshots, which stay with their volume, and backups, which are tar archives. */
public record VolumeCopies(Volumes volumes, Volumes.Uses uses) {
    private static final DateTimeFormatter STAMP =
            DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss.SSS", Locale.ROOT).withZone(ZoneOffset.UTC);
    private static final List<String> WHOLE = List.of("--numeric-owner", "--xattrs", "--xattrs-include=*", "--file=-");

    /**
     * What was done.
     *
     * @param snapshot the one that was made: for a restore, of what the volume held before, if it was there
     * @param running the services that could write to the volume while it was read
     */
    public record Done(String volume, @Nullable String snapshot, List<String> running) {}

    private interface Filling {
        void into(Path target) throws IOException, InterruptedException;
    }

    /** {@code name} is null for the time. */
    public Done snapshot(String volume, @Nullable String name) throws IOException, InterruptedException {
        volumes.require(volume);
        String chosen = name == null ? STAMP.format(Instant.now()) : Mount.Named.check(name);
        Path target = volumes.snapshots(volume).resolve(chosen);
        if (Files.exists(target)) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    volume + " has a snapshot " + chosen + " already. Choose another name.");
        }
        List<String> running = running(volume);
        Path draft = volumes.draft();
        try {
            volumes.copy(volumes.data(volume), draft.resolve("data"));
            keep(volume, draft.resolve("data"), chosen);
        } finally {
            volumes.realm().remove(draft);
        }
        return new Done(volume, chosen, running);
    }

    public void removeSnapshot(String volume, String name) throws IOException, InterruptedException {
        volumes.realm().remove(volumes.condemn(existing(volume, name)));
    }

    /** Of the volume as it is, or of a snapshot. */
    public Done backUp(String volume, @Nullable String snapshot, OutputStream tar)
            throws IOException, InterruptedException {
        volumes.require(volume);
        List<String> running = snapshot == null ? running(volume) : List.of();
        Path source = snapshot == null ? volumes.data(volume) : existing(volume, snapshot);
        ByteArrayOutputStream complaint = new ByteArrayOutputStream();
        // It exits 1 when a file changed while it was read.
        if (tar("--create", "--sparse", "--directory=" + source, ".").run(InputStream.nullInputStream(), tar, complaint)
                > 1) {
            throw new IOException(complaint.toString(UTF_8).lines().findFirst().orElse("tar failed"));
        }
        return new Done(volume, null, running);
    }

    public Done restore(String volume, String snapshot) throws IOException, InterruptedException {
        Path source = existing(volume, snapshot);
        return replace(volume, target -> volumes.copy(source, target));
    }

    /** The volume is made if there is none. */
    public Done restore(String volume, InputStream archive) throws IOException, InterruptedException {
        return replace(volume, target -> {
            Files.setAttribute(Files.createDirectory(target), "unix:mode", 0755);
            try (InputStream plain = Compression.undo(archive)) {
                Unbroken input = new Unbroken(plain);
                tar("--extract", "--preserve-permissions", "--ignore-zeros", "--directory=" + target)
                        .run(input, OutputStream.nullOutputStream());
                input.expectWhole();
            }
        });
    }

    /** The data is replaced at once, when the new is whole. The old becomes a snapshot, so a wrong restore loses nothing. */
    private Done replace(String volume, Filling filling) throws IOException, InterruptedException {
        refuseRunning(volume);
        Path data = volumes.data(volume);
        Path draft = volumes.draft();
        try {
            filling.into(draft.resolve("data"));
            return volumes.inTurn(() -> {
                refuseRunning(volume);
                boolean isNew = volumes.create(volume, "", false);
                // Beside the data, since folders of any owner can be exchanged within one folder.
                Path spare = data.resolveSibling("replaced-" + RunNote.newToken());
                volumes.move(draft.resolve("data"), spare);
                Folders.syncFileSystem(draft);
                volumes.markFilled(volume);
                Folders.exchange(spare, data);
                String before = "before-restore-" + STAMP.format(Instant.now());
                if (isNew) {
                    Files.delete(spare);
                } else {
                    keep(volume, spare, before);
                }
                return new Done(volume, isNew ? null : before, List.of());
            });
        } finally {
            volumes.realm().remove(draft);
        }
    }

    private void keep(String volume, Path copy, String name) throws IOException, InterruptedException {
        Path all = volumes.snapshots(volume);
        if (Files.notExists(all)) {
            Folders.createAnew(all);
        }
        Folders.syncFileSystem(all);
        volumes.move(copy, all.resolve(name));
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

    private Chore tar(String... arguments) throws IOException {
        return volumes.realm()
                .asRoot(
                        "tar",
                        Stream.concat(WHOLE.stream(), Stream.of(arguments)).toArray(String[]::new));
    }

    /** tar takes an archive that stops between two files for a whole one, which ends in two empty blocks. */
    private static final class Unbroken extends FilterInputStream {
        private static final int END_BYTES = 1024;

        private volatile long zeros;
        private volatile boolean ended;

        Unbroken(InputStream input) {
            super(input);
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            int count = super.read(buffer, offset, length);
            int tail = 0;
            while (tail < count && buffer[offset + count - 1 - tail] == 0) {
                tail++;
            }
            ended = count < 0;
            zeros = tail + (tail >= count ? zeros : 0);
            return count;
        }

        void expectWhole() throws IOException {
            if (!ended || zeros < END_BYTES) {
                throw new IOException("the archive is damaged or cut short");
            }
        }
    }
}
