package dev.reeve.host.shim;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.manifest.spec.ResourceLimits;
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
final class RunLauncher {
    private static final Logger LOG = LoggerFactory.getLogger(RunLauncher.class);

    private final Effect.Launch order;
    private final Map<String, SecretValue> secrets;
    private final ShimRuns.Setting setting;
    private final RunContext.Peers peers;

    RunLauncher(
            Effect.Launch order, Map<String, SecretValue> secrets, ShimRuns.Setting setting, RunContext.Peers peers) {
        this.order = order;
        this.secrets = secrets;
        this.setting = setting;
        this.peers = peers;
    }

    /** Returns when the run has ended. A stop cancels {@code objection}, and all else before the shim is started. */
    RunOutcome seeThrough(ShimConnection link, Supplier<Optional<RunOutcome.Refusal>> objection)
            throws InterruptedException {
        LaunchRecord note;
        String trouble;
        try {
            Optional<Optional<RunOutcome.Refusal>> checked = link.unlessStopped(objection::get);
            if (checked.isEmpty()) {
                return new RunOutcome.Vanishing();
            }
            if (checked.get().isPresent()) {
                return checked.get().get();
            }
            RunLimits limits =
                    setting.furnishers().apply(order.spec().runtime().name()).bounds(order.spec());
            Spawner spawner = setting.facilities().spawners().choose(limits.limits());
            note = LaunchRecord.plan(order, LaunchRecord.nameOf(order.id()), limits, spawner, setting);
            trouble = spawn(link, note, limits.limits(), spawner, announce(note));
        } catch (IOException failure) {
            return new RunOutcome.Refusal("cannot prepare the launch: " + Errno.explain(failure), true);
        }
        RunOutcome ending = link.follow(note);
        boolean neverRan =
                ending instanceof RunOutcome.Vanishing || (ending instanceof RunOutcome.Loss && !trouble.isEmpty());
        // Even an unknown user may pass: its directory service may be late, as anything may at boot.
        return neverRan ? new RunOutcome.Refusal("cannot launch it: " + trouble, true) : ending;
    }

    /** Returns how many log bytes the instance's earlier runs lost. */
    private long announce(LaunchRecord note) throws IOException {
        Directories.createPrivate(setting.directoryOf(order.id()));
        try (RunRecord record = RunRecord.open(setting.directoryOf(order.id()))) {
            if (!record.tryLock()) {
                throw new IOException("the shim of an earlier run is still there");
            }
            long lost = record.status().lostBytes();
            record.announce(note, lost);
            return lost;
        }
    }

    /** Returns what went wrong; empty once the shim listens. */
    private String spawn(
            ShimConnection link, LaunchRecord note, ResourceLimits limits, Spawner spawner, long lostBefore)
            throws InterruptedException {
        try {
            if (note.cgroups().exist()) {
                // Of a run whose record was deleted, which must not go on beside the new one.
                LOG.warn("stopping the processes of {} that have no record", order.id());
                new OrphanProcesses(note, Optional.empty()).end();
                return "the processes of an unrecorded run had to be stopped first";
            }
            note.cgroups().create(limits);
            Optional<ShimRequest> request = link.unlessStopped(() -> setting.furnisherOf(note)
                    .furnish(new RunContext(order.id(), order.spec(), note, peers), secrets)
                    .within(note)
                    .supervise(
                            order.spec().process(),
                            note,
                            setting.directoryOf(order.id()),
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
