package dev.reeve.driver;

import dev.reeve.api.Invocation;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.OrphanProcesses;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.RunLimits;
import dev.reeve.host.shim.SessionSignals;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.ShimRuns;
import dev.reeve.host.shim.ShimSession;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs that last only while someone is attached. Each has a directory with a note, by which the next agent clears it away. */
record OneOffRuns(ShimRuns.Setting setting, RunContext.Peers peers) {
    private static final Logger LOG = LoggerFactory.getLogger(OneOffRuns.class);
    private static final String NOTE = "note";

    SessionResult run(RuntimeDriver driver, OneOffRun copy, Invocation invocation, SessionClient peer, Duration limit)
            throws IOException, InterruptedException {
        HostCapabilities capabilities = setting.facilities();
        ServiceSpec spec = copy.spec();
        RunLimits limits = driver.bounds(spec);
        LaunchRecord note = LaunchRecord.plan(
                new Effect.Launch(copy.id(), 0, 0, spec),
                LaunchRecord.nameOfOneOff(copy.id()),
                limits,
                capabilities.spawners().choose(limits.limits()),
                setting);
        Path directory = all().resolve(note.token());
        try {
            Directories.createPrivate(directory);
            Files.writeString(directory.resolve(NOTE), note.format());
            note.cgroups().create(limits.limits());
            ShimRequest request = driver.furnishOnce(
                            new RunContext(copy.id(), spec, note, peers), copy, invocation, directory)
                    .within(note);
            return new ShimSession(
                            capabilities,
                            note.cgroups(),
                            copy.id().toString(),
                            peer,
                            SessionSignals.Stopping.of(spec.process()))
                    .run(request, limit);
        } finally {
            // On a thread that no interrupt of this one's can reach.
            CompletableFuture.runAsync(() -> clearAway(directory, false), Thread::startVirtualThread)
                    .join();
        }
    }

    /** Of earlier agents. Their shims are ending those runs by themselves. */
    void sweep() throws IOException {
        for (Path directory : Directories.list(all())) {
            adopt(directory);
            Thread.startVirtualThread(() -> clearAway(directory, true));
        }
    }

    private void adopt(Path directory) {
        try {
            LaunchRecord note = noteIn(directory);
            setting.furnisherOf(note).adopt(note);
        } catch (IOException failure) {
            LOG.warn("cannot read the note in {}: {}", directory, failure.toString());
        }
    }

    private static LaunchRecord noteIn(Path directory) throws IOException {
        return LaunchRecord.parse(
                Files.exists(directory.resolve(NOTE)) ? Files.readString(directory.resolve(NOTE)) : "");
    }

    private void clearAway(Path directory, boolean mayLive) {
        try {
            LaunchRecord note = noteIn(directory);
            if (mayLive && note.bootId().equals(setting.bootId())) {
                new OrphanProcesses(note, Optional.empty()).end();
            }
            setting.clearAway(note);
            FileTrees.remove(directory);
        } catch (IOException | InterruptedException failure) {
            LOG.warn("cannot clear away the run of {}; the next agent tries again: {}", directory, failure.toString());
        }
    }

    private Path all() {
        return setting.folder().resolve("one-offs");
    }
}
