package dev.reeve.host.shim.run;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.logs.LogDirectories;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.Spawner;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes one run from the decision to start it to a listening shim. Everything is recorded before it is created. */
record RunLauncher(RunStore store, InstanceId id, RunPreparer preparer) {
    private static final Logger LOG = LoggerFactory.getLogger(RunLauncher.class);

    /** Returns when the run has ended. A stop cancels the launch at any point before the shim starts. */
    RunOutcome launchAndWait(ShimConnection connection) throws InterruptedException {
        LaunchRecord record;
        String error;
        try {
            Optional<Optional<RunOutcome.LaunchFailed>> checked = connection.unlessStopped(preparer::preflight);
            if (checked.isEmpty()) {
                return new RunOutcome.Aborted();
            }
            if (checked.get().isPresent()) {
                return checked.get().get();
            }
            RunSpec spec = preparer.describe();
            Spawner spawner =
                    store.capabilities().spawners().choose(spec.limits().resources());
            record = store.plan(LaunchRecord.nameOf(id), connection.run(), spec, spawner);
            error = spawn(connection, record, spec, spawner, announce(record));
        } catch (IOException failure) {
            return new RunOutcome.LaunchFailed("cannot prepare the launch: " + Errno.explain(failure), true);
        }
        RunOutcome outcome = connection.follow(record);
        boolean neverRan =
                outcome instanceof RunOutcome.Aborted || (outcome instanceof RunOutcome.ShimLost && !error.isEmpty());
        // Any failure may be temporary. Even an unknown user can appear once a directory service has started.
        return neverRan ? new RunOutcome.LaunchFailed("cannot launch it: " + error, true) : outcome;
    }

    /** Writes the run record. Returns the number of log bytes that the instance's earlier runs lost. */
    private long announce(LaunchRecord record) throws IOException {
        Directories.createPrivate(store.directoryOf(id));
        try (RunRecord file = RunRecord.open(store.directoryOf(id))) {
            if (!file.tryLock()) {
                throw new IOException("the shim of an earlier run is still running");
            }
            long lostBytes = file.status().lostBytes();
            file.announce(record, lostBytes);
            return lostBytes;
        }
    }

    /** Returns an error message, or an empty string once the shim is listening. */
    private String spawn(ShimConnection connection, LaunchRecord record, RunSpec spec, Spawner spawner, long lostBytes)
            throws InterruptedException {
        try {
            if (record.cgroups().exist()) { // They belong to a run whose record was deleted.
                LOG.warn("stopping the processes of {} that have no record", id);
                new OrphanProcesses(record, Optional.empty()).stopAll();
                return "the processes of an unrecorded run had to be stopped first";
            }
            record.cgroups().create(spec.limits().resources());
            ShimRequest request =
                    connection.unlessStopped(() -> preparer.prepare(record)).orElse(null);
            if (request == null) {
                return "it was stopped first";
            }
            Path logs = new LogDirectories(store.capabilities().home().log()).of(id);
            record.cgroups().killCounter().ifPresent(request::withOomCounter);
            spawner.spawn(record.applyTo(request)
                    .withRecord(store.directoryOf(id), record.token(), record.run())
                    .withLogs(logs, spec.logging(), lostBytes));
            return "";
        } catch (IOException failure) {
            return Errno.explain(failure);
        } catch (UncheckedIOException | InvalidValueException | InvalidPathException unusable) {
            return String.valueOf(unusable.getMessage());
        }
    }
}
