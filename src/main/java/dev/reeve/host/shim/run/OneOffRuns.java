package dev.reeve.host.shim.run;

import dev.reeve.api.SessionResult;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.Spawner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs that last only while a client is attached. Each has a record, so that the next agent can clean up after a crash. */
public record OneOffRuns(RunStore store) {
    private static final Logger LOG = LoggerFactory.getLogger(OneOffRuns.class);
    private static final String RECORD = "note";

    public interface Command {
        /** {@code scratch} is a directory that is removed with the run. */
        SessionResult run(LaunchRecord record, Path scratch) throws IOException, InterruptedException;
    }

    /** Records a run and creates its cgroups, calls {@code command}, and cleans up. */
    public SessionResult run(InstanceId id, RunSpec spec, Command command) throws IOException, InterruptedException {
        Spawner spawner = store.capabilities().spawners().choose(spec.limits().resources());
        LaunchRecord record = store.plan(LaunchRecord.nameOfOneOff(id), 0, spec, spawner);
        Path directory = root().resolve(record.token());
        try {
            Directories.createPrivate(directory);
            Files.writeString(directory.resolve(RECORD), record.format());
            record.cgroups().create(spec.limits().resources());
            return command.run(record, directory);
        } finally {
            // Another thread does this, so that interrupting the caller cannot cut it short.
            CompletableFuture.runAsync(() -> cleanUp(directory, false), Thread::startVirtualThread)
                    .join();
        }
    }

    /** Cleans up the one-off runs of earlier agents in the background. Their shims are already stopping them. */
    public void recover() throws IOException {
        for (Path directory : Directories.list(root())) {
            try {
                LaunchRecord record = read(directory);
                store.hooks(record).adopt(record);
            } catch (IOException failure) {
                LOG.warn("cannot read the run record in {}: {}", directory, failure.toString());
            }
            Thread.startVirtualThread(() -> cleanUp(directory, true));
        }
    }

    private static LaunchRecord read(Path directory) throws IOException {
        Path file = directory.resolve(RECORD);
        return LaunchRecord.parse(Files.exists(file) ? Files.readString(file) : "");
    }

    private void cleanUp(Path directory, boolean mayBeRunning) {
        try {
            LaunchRecord record = read(directory);
            if (mayBeRunning && record.bootId().equals(store.bootId())) {
                new OrphanProcesses(record, Optional.empty()).stopAll();
            }
            store.cleanUp(record);
            FileTrees.remove(directory);
        } catch (IOException | InterruptedException failure) {
            LOG.warn("cannot clean up the run in {}; the next agent will retry: {}", directory, failure.toString());
        }
    }

    private Path root() {
        return store.directory().resolve("one-offs");
    }
}
