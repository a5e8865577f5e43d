package dev.reeve.runtime.shim;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Limits;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The steps from a decision to a listening shim. Each thing is recorded before it is made. */
final class Launch {
    private static final Logger LOG = LoggerFactory.getLogger(Launch.class);

    private final Effect.Launch order;
    private final Map<String, SecretValue> secrets;
    private final Runs.Setting setting;
    private final Stage.Peers peers;

    Launch(Effect.Launch order, Map<String, SecretValue> secrets, Runs.Setting setting, Stage.Peers peers) {
        this.order = order;
        this.secrets = secrets;
        this.setting = setting;
        this.peers = peers;
    }

    /** Returns when the run has ended. A stop cancels {@code objection}, and all else before the shim is started. */
    Ending seeThrough(ShimLink link, Supplier<Optional<Ending.Refusal>> objection) throws InterruptedException {
        RunNote note;
        String trouble;
        try {
            Optional<Optional<Ending.Refusal>> checked = link.unlessStopped(objection::get);
            if (checked.isEmpty()) {
                return new Ending.Vanishing();
            }
            if (checked.get().isPresent()) {
                return checked.get().get();
            }
            Bounds bounds = setting.furnishers().apply(order.spec().runtime()).bounds(order.spec());
            Spawner spawner = setting.facilities().spawners().choose(bounds.limits());
            note = RunNote.plan(order, RunNote.nameOf(order.id()), bounds, spawner, setting);
            trouble = spawn(link, note, bounds.limits(), spawner, announce(note));
        } catch (IOException failure) {
            return new Ending.Refusal("cannot prepare the launch: " + Errno.explain(failure), true);
        }
        Ending ending = link.follow(note);
        boolean neverRan = ending instanceof Ending.Vanishing || (ending instanceof Ending.Loss && !trouble.isEmpty());
        // Even an unknown user may pass: its directory service may be late, as anything may at boot.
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
    private String spawn(ShimLink link, RunNote note, Limits limits, Spawner spawner, long lostBefore)
            throws InterruptedException {
        try {
            if (note.cgroups().exist()) {
                // Of a run whose record was deleted, which must not go on beside the new one.
                LOG.warn("stopping the processes of {} that have no record", order.id());
                new Orphans(note, Optional.empty()).end();
                return "the processes of an unrecorded run had to be stopped first";
            }
            note.cgroups().create(limits);
            Optional<ShimRequest> request = link.unlessStopped(() -> setting.furnisherOf(note)
                    .furnish(new Stage(order.id(), order.spec(), note, peers), secrets)
                    .within(note)
                    .supervise(
                            order.spec().process(),
                            note,
                            setting.folderOf(order.id()),
                            setting.logFolder().apply(order.id()),
                            lostBefore));
            if (request.isEmpty()) {
                return "it was stopped first";
            }
            spawner.spawn(request.get());
            return "";
        } catch (IOException failure) {
            return Errno.explain(failure);
        } catch (UncheckedIOException | InvalidValueException | InvalidPathException unusable) {
            return String.valueOf(unusable.getMessage());
        }
    }
}
