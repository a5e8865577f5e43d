package dev.reeve.runtime.shim;

import dev.reeve.lifecycle.Effect;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Trees;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.SessionEnd;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs that last only while someone is attached. Each has a folder with a note, by which the next agent clears it away. */
record OneOffs(Runs.Setting setting, Stage.Peers peers) {
    private static final Logger LOG = LoggerFactory.getLogger(OneOffs.class);
    private static final String NOTE = "note";

    SessionEnd run(Driver driver, OneOff copy, Invocation invocation, Attached peer, Duration limit)
            throws IOException, InterruptedException {
        Facilities facilities = setting.facilities();
        ServiceSpec spec = copy.spec();
        Bounds bounds = driver.bounds(spec);
        RunNote note = RunNote.plan(
                new Effect.Launch(copy.id(), 0, 0, spec),
                RunNote.nameOfOneOff(copy.id()),
                bounds,
                facilities.spawners().choose(bounds.limits()),
                setting);
        Path folder = all().resolve(note.token());
        try {
            Folders.createPrivate(folder);
            Files.writeString(folder.resolve(NOTE), note.format());
            note.cgroups().create(bounds.limits());
            ShimRequest request = driver.furnishOnce(new Stage(copy.id(), spec, note, peers), copy, invocation, folder)
                    .within(note);
            return new ShimSession(
                            facilities,
                            note.cgroups(),
                            copy.id().toString(),
                            peer,
                            SessionSignals.Stopping.of(spec.process()))
                    .run(request, limit);
        } finally {
            // On a thread that no interrupt of this one's can reach.
            CompletableFuture.runAsync(() -> clearAway(folder, false), Thread::startVirtualThread)
                    .join();
        }
    }

    /** Of earlier agents. Their shims are ending those runs by themselves. */
    void sweep() throws IOException {
        for (Path folder : Folders.list(all())) {
            adopt(folder);
            Thread.startVirtualThread(() -> clearAway(folder, true));
        }
    }

    private void adopt(Path folder) {
        try {
            RunNote note = noteIn(folder);
            setting.furnisherOf(note).adopt(note);
        } catch (IOException failure) {
            LOG.warn("cannot read the note in {}: {}", folder, failure.toString());
        }
    }

    private static RunNote noteIn(Path folder) throws IOException {
        return RunNote.parse(Files.exists(folder.resolve(NOTE)) ? Files.readString(folder.resolve(NOTE)) : "");
    }

    private void clearAway(Path folder, boolean mayLive) {
        try {
            RunNote note = noteIn(folder);
            if (mayLive && note.bootId().equals(setting.bootId())) {
                new Orphans(note, Optional.empty()).end();
            }
            setting.clearAway(note);
            Trees.remove(folder);
        } catch (IOException | InterruptedException failure) {
            LOG.warn("cannot clear away the run of {}; the next agent tries again: {}", folder, failure.toString());
        }
    }

    private Path all() {
        return setting.folder().resolve("one-offs");
    }
}
