package dev.reeve.runtime.process;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.SessionEnd;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs that last only while someone is attached. Each has a note on disk, by which the next agent clears it away. */
record OneOffs(ProcessRuntime.Setting setting) {
    private static final Logger LOG = LoggerFactory.getLogger(OneOffs.class);

    SessionEnd run(
            InstanceId id,
            ServiceSpec spec,
            Map<String, SecretValue> secrets,
            Invocation invocation,
            Attached peer,
            Duration limit)
            throws IOException, InterruptedException {
        Facilities facilities = setting.facilities();
        String name = "once." + id.project() + "." + id.name() + "." + RunNote.newToken();
        RunNote note = RunNote.plan(
                new Effect.Launch(id, 0, 0, spec), name, facilities.spawners().choose(spec.limits()), setting);
        Folders.createPrivate(folder());
        Path record = Files.writeString(folder().resolve(note.token()), note.format());
        try {
            Quarters quarters = Quarters.of(facilities, id, spec, note.files());
            note.cgroups().create(spec.limits());
            List<MountPlan.Step> mounts = quarters.furnish(secrets);
            List<String> command =
                    invocation.command().isEmpty() ? spec.process().command().arguments() : invocation.command();
            ShimRequest request = ShimRequest.to(command, quarters, setting.descriptors())
                    .isolate(spec.sandbox(), mounts)
                    .within(note)
                    .as(invocation, spec.process());
            SessionEnd end = new ShimSession(
                            facilities.startFor(note.cgroups(), List.of("session", id.toString())), peer)
                    .run(
                            request,
                            command.getFirst(),
                            requireNonNullElse(invocation.workingDir(), note.workingDir()),
                            limit);
            return note.cgroups().sawMemoryKill() && end.code() == 128 + Signal.KILL.number()
                    ? new SessionEnd(end.code(), "ran out of memory, and was killed by the kernel")
                    : end;
        } finally {
            // On a thread that no interrupt of this one's can reach.
            CompletableFuture.runAsync(() -> clearAway(record, false), Thread::startVirtualThread)
                    .join();
        }
    }

    /** Of earlier agents. Their shims are ending those runs by themselves. */
    void sweep() throws IOException {
        for (Path record : Folders.list(folder())) {
            Thread.startVirtualThread(() -> clearAway(record, true));
        }
    }

    private void clearAway(Path record, boolean mayLive) {
        try {
            RunNote note = RunNote.parse(Files.readString(record));
            if (note.bootId().equals(setting.bootId())) {
                if (mayLive) {
                    new Orphans(note, Optional.empty()).end();
                }
                note.clearAway();
            }
            note.removeFiles();
            Files.delete(record);
        } catch (IOException | InterruptedException failure) {
            LOG.warn("cannot clear away the run of {}; the next agent tries again: {}", record, failure.toString());
        }
    }

    private Path folder() {
        return setting.facilities().home().state().resolve("one-offs");
    }
}
