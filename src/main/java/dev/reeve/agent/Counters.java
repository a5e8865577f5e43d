package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.Changes;
import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Notice;
import dev.reeve.lifecycle.Report;
import dev.reeve.lifecycle.ServiceId;
import dev.reeve.lifecycle.State;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What has happened since the agent started, for its metrics. Only the loop's thread calls it. */
final class Counters {
    /** The upper bounds of the start times' buckets, in seconds. */
    static final List<Double> BOUNDS =
            List.of(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, Double.POSITIVE_INFINITY);

    enum Action {
        LAUNCH,
        STOP,
        REMOVE
    }

    enum End {
        EXITED_ZERO,
        EXITED_NONZERO,
        SIGNALLED,
        OUT_OF_MEMORY,
        NEVER_STARTED,
        LOST
    }

    enum Trouble {
        PREFLIGHT,
        LAUNCH,
        SHIM_LOST,
        CLEAN_UP,
        STORE,
        INSTALL
    }

    enum Update {
        COMPLETE,
        FAILED,
        ROLLED_BACK
    }

    enum Lookup {
        HIT,
        MISS
    }

    record Probes(long passed, long failed) {}

    /** {@code counts} is by the constants of the enums above. */
    record Reading(
            long turns,
            Map<Enum<?>, Long> counts,
            Map<ServiceId, Probes> probes,
            List<Long> starts,
            double startSeconds) {}

    private record Launch(long run, Moment at) {}

    private final Map<Enum<?>, Long> counts = new HashMap<>();
    private final Map<ServiceId, Probes> probes = new HashMap<>();
    private final Map<InstanceId, Launch> starting = new HashMap<>();
    private final long[] starts = new long[BOUNDS.size()];
    private double startSeconds;
    private long turns;

    void count(Enum<?> what) {
        counts.merge(what, 1L, Long::sum);
    }

    void countTurn() {
        turns++;
    }

    void see(Report report) {
        if (report instanceof Report.Probed probed && probed.result() != Report.Probed.Result.SKIPPED) {
            probes.merge(
                    probed.id().service(),
                    probed.passed() ? new Probes(1, 0) : new Probes(0, 1),
                    (old, one) -> new Probes(old.passed() + one.passed(), old.failed() + one.failed()));
        } else if (report instanceof Report.Ended ended) {
            see(ended.ending());
        }
    }

    private void see(Ending ending) {
        switch (ending) {
            case Ending.Exit exit when exit.killer() == Ending.Killer.MEMORY_LIMIT -> count(End.OUT_OF_MEMORY);
            case Ending.Exit exit when exit.signal() != null -> count(End.SIGNALLED);
            case Ending.Exit exit -> count(exit.code() == 0 ? End.EXITED_ZERO : End.EXITED_NONZERO);
            case Ending.Refusal _ -> List.of(End.NEVER_STARTED, Trouble.LAUNCH).forEach(this::count);
            case Ending.Loss _ -> List.of(End.LOST, Trouble.SHIM_LOST).forEach(this::count);
            case Ending.Vanishing _ -> count(End.NEVER_STARTED);
        }
    }

    void see(Changes changes, Moment now) {
        changes.effects().forEach(effect -> see(effect, now));
        changes.views().forEach(view -> see(view, now));
        changes.forgotten().forEach(probes::remove);
        for (Notice notice : changes.notices()) {
            if (notice instanceof Notice.UpdateComplete) {
                count(Update.COMPLETE);
            } else if (notice instanceof Notice.UpdateFailed) {
                count(Update.FAILED);
            } else if (notice instanceof Notice.RolledBack) {
                count(Update.ROLLED_BACK);
            }
        }
    }

    private void see(Effect effect, Moment now) {
        switch (effect) {
            case Effect.Launch launch -> {
                count(Action.LAUNCH);
                starting.put(launch.id(), new Launch(launch.run(), now));
            }
            case Effect.Stop _ -> count(Action.STOP);
            case Effect.Destroy destroy -> {
                count(Action.REMOVE);
                starting.remove(destroy.id());
            }
            case Effect.Check _ -> {}
        }
    }

    private void see(InstanceView view, Moment now) {
        Launch launch = starting.get(view.id());
        if (launch != null
                && view.state() == State.RUNNING
                && requireNonNull(view.run()).number() == launch.run()) {
            starting.remove(view.id());
            double seconds = now.since(launch.at()).toMillis() / 1000.0;
            starts[(int) BOUNDS.stream().filter(bound -> bound < seconds).count()]++;
            startSeconds += seconds;
        }
    }

    Reading read() {
        return new Reading(
                turns,
                Map.copyOf(counts),
                Map.copyOf(probes),
                Arrays.stream(starts).boxed().toList(),
                startSeconds);
    }
}
