package dev.reeve.host.shim.run;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.LaunchRecord;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads run records without locking or changing them, which is safe while an agent is running. */
public final class StoredRuns {
    private StoredRuns() {}

    /** Lists the instances in the directory of a {@link RunStore}. */
    public static List<InstanceId> instancesIn(Path directory) throws IOException {
        return Directories.list(directory.resolve("instances")).stream()
                .flatMap(instance -> InstanceId.parse(instance.getFileName().toString()).stream())
                .toList();
    }

    /** Fails on a record in a newer format. A run counts as ended unless its main process is alive. */
    public static List<FoundRun> in(Path directory) throws IOException {
        String bootId = CurrentProcess.bootId();
        List<FoundRun> found = new ArrayList<>();
        for (InstanceId id : instancesIn(directory)) {
            read(id, RunRecord.file(directory.resolve("instances", id.toString())), bootId)
                    .ifPresent(found::add);
        }
        return found;
    }

    private static Optional<FoundRun> read(InstanceId id, Path file, String bootId) throws IOException {
        ShimStatus status;
        LaunchRecord record;
        try (RunRecord stored = new RunRecord(FileChannel.open(file))) {
            if (stored.file().size() <= ShimStatus.BYTES) {
                return Optional.empty();
            }
            status = stored.status();
            record = stored.launchRecord();
        } catch (NoSuchFileException removed) {
            return Optional.empty();
        }
        status.checkVersion(file);
        boolean thisBoot = record.bootId().equals(bootId);
        List<RunEvent> events =
                new ArrayList<>(thisBoot ? status.progress(id, record, FailureClassifier.DEFAULT) : List.of());
        if (!thisBoot || status.main().filter(ProcessId::isAlive).isEmpty()) {
            Optional<RunOutcome> outcome = status.outcome(record, FailureClassifier.DEFAULT);
            events.add(new RunEvent.Ended(id, record.run(), outcome.orElseGet(RunOutcome.Aborted::new)));
        }
        return Optional.of(new FoundRun(id, record.run(), record.revision(), record.fingerprint(), events))
                .filter(run -> run.run() > 0);
    }
}
