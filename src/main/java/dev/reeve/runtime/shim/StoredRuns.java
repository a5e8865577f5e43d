package dev.reeve.runtime.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.Found;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Report;
import dev.reeve.linux.Folders;
import dev.reeve.linux.ProcessId;
import dev.reeve.linux.Self;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads run records without locking or changing them, so an agent may be running. */
public final class StoredRuns {
    private StoredRuns() {}

    /** Those that have a folder, where {@code folder} is that of a {@link Runs.Setting}. */
    public static List<InstanceId> instancesIn(Path folder) throws IOException {
        return Folders.list(folder.resolve("instances")).stream()
                .flatMap(instance -> InstanceId.parse(instance.getFileName().toString()).stream())
                .toList();
    }

    /** Refuses a record of a newer format. A run counts as ended unless its main process lives. */
    public static List<Found> in(Path folder) throws IOException {
        String bootId = Self.bootId();
        List<Found> found = new ArrayList<>();
        for (InstanceId id : instancesIn(folder)) {
            read(id, RunRecord.file(folder.resolve("instances", id.toString())), bootId)
                    .ifPresent(found::add);
        }
        return found;
    }

    private static Optional<Found> read(InstanceId id, Path file, String bootId) throws IOException {
        byte[] bytes;
        try {
            bytes = Files.readAllBytes(file);
        } catch (NoSuchFileException removed) {
            return Optional.empty();
        }
        if (bytes.length <= ShimStatus.BYTES) {
            return Optional.empty();
        }
        ShimStatus status = ShimStatus.parse(ByteBuffer.wrap(bytes).position(ShimStatus.BYTES));
        status.refuseNewer(file);
        RunNote note = RunNote.parse(new String(bytes, ShimStatus.BYTES, bytes.length - ShimStatus.BYTES, UTF_8));
        boolean thisBoot = note.bootId().equals(bootId);
        List<Report> reports = new ArrayList<>(thisBoot ? status.progress(id, note) : List.of());
        if (!thisBoot || status.main().filter(ProcessId::isAlive).isEmpty()) {
            reports.add(new Report.Ended(id, note.run(), status.ending(note).orElseGet(Ending.Vanishing::new)));
        }
        return Optional.of(new Found(id, note.run(), note.revision(), note.fingerprint(), reports))
                .filter(run -> run.run() > 0);
    }
}
