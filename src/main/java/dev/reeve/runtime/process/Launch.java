package dev.reeve.runtime.process;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Account;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.ProcessSpec;
import java.io.IOException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The steps from a decision to a listening shim. Each thing is recorded before it is made. */
final class Launch {
    private static final Logger LOG = LoggerFactory.getLogger(Launch.class);
    private static final int TOKEN_BYTES = 16;

    private final Effect.Launch order;
    private final ProcessRuntime.Setting setting;
    private final Spawner spawner;

    Launch(Effect.Launch order, ProcessRuntime.Setting setting, Spawner spawner) {
        this.order = order;
        this.setting = setting;
        this.spawner = spawner;
    }

    /** Returns when the run has ended. */
    Ending seeThrough(ShimLink link) throws InterruptedException {
        InstanceId id = order.id();
        ProcessSpec spec = order.spec().process();
        RunNote note;
        String trouble;
        try {
            ShimRequest request = new ShimRequest(id, spec, spec.command(), setting.descriptors());
            note = note(spec);
            long lostBefore = announce(note);
            trouble = spawn(note, request, lostBefore);
        } catch (Account.UnusableException unusable) {
            // Its directory service may be late, as anything may at boot.
            return new Ending.Refusal(requireNonNull(unusable.getMessage()), true);
        } catch (IOException failure) {
            return new Ending.Refusal("cannot prepare the launch: " + Errno.explain(failure), true);
        }
        Ending ending = link.follow(note);
        boolean neverRan = ending instanceof Ending.Vanishing || (ending instanceof Ending.Loss && !trouble.isEmpty());
        return neverRan ? new Ending.Refusal("its shim did not start: " + trouble, true) : ending;
    }

    private RunNote note(ProcessSpec spec) throws IOException {
        byte[] token = new byte[TOKEN_BYTES];
        ThreadLocalRandom.current().nextBytes(token);
        return new RunNote(
                order.run(),
                order.revision(),
                setting.bootId(),
                HexFormat.of().formatHex(token),
                RunCgroups.plan(spawner.cgroups(), order.id(), order.spec().limits()),
                spec.stopSignal(),
                spec.stopGracePeriod(),
                spec.command().arguments().getFirst(),
                spec.workingDir());
    }

    /** Returns how many log bytes the instance's earlier runs lost. */
    private long announce(RunNote note) throws IOException {
        Folders.createPrivate(setting.folderOf(order.id()));
        try (RunRecord record = RunRecord.open(setting.folderOf(order.id()))) {
            if (!record.tryLock()) {
                throw new IOException("the shim of an earlier run is still there");
            }
            long lost = record.status().lostBytes();
            record.announce(note, lost);
            return lost;
        }
    }

    /** Returns what went wrong; empty once the shim listens. */
    private String spawn(RunNote note, ShimRequest request, long lostBefore) throws InterruptedException {
        try {
            if (note.cgroups().exist()) {
                // Of a run whose record was deleted, which must not go on beside the new one.
                LOG.warn("stopping the processes of {} that have no record", order.id());
                new Orphans(note, Optional.empty()).end();
                return "the processes of an unrecorded run had to be stopped first";
            }
            note.cgroups().create(order.spec().limits());
            request.supervise(
                    order.spec().process(),
                    note,
                    setting.folderOf(order.id()),
                    setting.logFolder().apply(order.id()),
                    lostBefore);
            spawner.spawn(request);
            return "";
        } catch (IOException failure) {
            return Errno.explain(failure);
        }
    }
}
