package dev.reeve.runtime.process;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The steps from a decision to a listening shim. Each thing is recorded before it is made. */
final class Launch {
    private static final Logger LOG = LoggerFactory.getLogger(Launch.class);

    private final Effect.Launch order;
    private final ProcessRuntime.Setting setting;
    private final Spawner spawner;
    private final Map<String, SecretValue> secrets;

    Launch(Effect.Launch order, Map<String, SecretValue> secrets, ProcessRuntime.Setting setting, Spawner spawner) {
        this.secrets = secrets;
        this.order = order;
        this.setting = setting;
        this.spawner = spawner;
    }

    /** Returns when the run has ended. */
    Ending seeThrough(ShimLink link) throws InterruptedException {
        RunNote note;
        String trouble;
        try {
            note = RunNote.plan(order, "run." + order.id(), spawner, setting);
            Quarters quarters = Quarters.of(setting.facilities(), order.id(), order.spec(), note);
            trouble = spawn(note, quarters, announce(note));
        } catch (IOException failure) {
            // Even an unknown user may pass: its directory service may be late, as anything may at boot.
            return new Ending.Refusal("cannot prepare the launch: " + Errno.explain(failure), true);
        }
        Ending ending = link.follow(note);
        boolean neverRan = ending instanceof Ending.Vanishing || (ending instanceof Ending.Loss && !trouble.isEmpty());
        return neverRan ? new Ending.Refusal("cannot launch it: " + trouble, true) : ending;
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
    private String spawn(RunNote note, Quarters quarters, long lostBefore) throws InterruptedException {
        try {
            if (note.cgroups().exist()) {
                // Of a run whose record was deleted, which must not go on beside the new one.
                LOG.warn("stopping the processes of {} that have no record", order.id());
                new Orphans(note, Optional.empty()).end();
                return "the processes of an unrecorded run had to be stopped first";
            }
            ShimRequest request = quarters.furnish(
                            order.spec().process().command().arguments(), secrets, setting.descriptors(), true)
                    .supervise(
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
