package dev.reeve.agent.loop;

import static java.util.Objects.requireNonNull;

import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.LifecycleEvent;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.core.lifecycle.SupervisorOutput;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Counts events since the agent started, for its metrics. Only the loop's thread calls it. */
public final class AgentCounters {
    /** The upper bounds of the start times' buckets, in seconds. */
    public static final List<Double> BOUNDS =
            List.of(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, Double.POSITIVE_INFINITY);

    public enum Action {
        LAUNCH,
        STOP,
        REMOVE
    }

    public enum Outcome {
        EXITED_ZERO,
        EXITED_NONZERO,
        SIGNALLED,
        OUT_OF_MEMORY,
        NEVER_STARTED,
        LOST
    }

    public enum ErrorKind {
        PREFLIGHT,
        LAUNCH,
        SHIM_LOST,
        CLEAN_UP,
        STORE,
        INSTALL
    }

    public enum Update {
        COMPLETE,
        FAILED,
        ROLLED_BACK
    }

    public enum Lookup {
        HIT,
        MISS
    }

    public record Probes(long passed, long failed) {}

    /** {@code counts} is keyed by the constants of the enums above. */
    public record Snapshot(
            long turns,
            Map<Enum<?>, Long> counts,
            Map<ServiceId, Probes> probes,
            List<Long> starts,
            double startSeconds) {}

    private record Launch(long run, MonotonicTime at) {}

    private final Map<Enum<?>, Long> counts = new HashMap<>();
    private final Map<ServiceId, Probes> probes = new HashMap<>();
    private final Map<InstanceId, Launch> starting = new HashMap<>();
    private final long[] starts = new long[BOUNDS.size()];
    private double startSeconds;
    private long turns;

    public void count(Enum<?> what) {
        counts.merge(what, 1L, Long::sum);
    }

    void countTurn() {
        turns++;
    }

    void observe(RunEvent event) {
        if (event instanceof RunEvent.Probed probed && probed.result() != RunEvent.Probed.Result.SKIPPED) {
            probes.merge(
                    probed.id().service(),
                    probed.passed() ? new Probes(1, 0) : new Probes(0, 1),
                    (old, one) -> new Probes(old.passed() + one.passed(), old.failed() + one.failed()));
        } else if (event instanceof RunEvent.Ended ended) {
            observe(ended.outcome());
        }
    }

    private void observe(RunOutcome outcome) {
        switch (outcome) {
            case RunOutcome.Exit exit
            when exit.killer() == RunOutcome.Killer.MEMORY_LIMIT -> count(Outcome.OUT_OF_MEMORY);
            case RunOutcome.Exit exit when exit.signal() != null -> count(Outcome.SIGNALLED);
            case RunOutcome.Exit exit -> count(exit.code() == 0 ? Outcome.EXITED_ZERO : Outcome.EXITED_NONZERO);
            case RunOutcome.LaunchFailed _ ->
                List.of(Outcome.NEVER_STARTED, ErrorKind.LAUNCH).forEach(this::count);
            case RunOutcome.ShimLost _ ->
                List.of(Outcome.LOST, ErrorKind.SHIM_LOST).forEach(this::count);
            case RunOutcome.Aborted _ -> count(Outcome.NEVER_STARTED);
        }
    }

    void observe(SupervisorOutput changes, MonotonicTime now) {
        changes.effects().forEach(effect -> observe(effect, now));
        changes.views().forEach(view -> observe(view, now));
        changes.forgotten().forEach(probes::remove);
        for (LifecycleEvent event : changes.events()) {
            if (event instanceof LifecycleEvent.UpdateComplete) {
                count(Update.COMPLETE);
            } else if (event instanceof LifecycleEvent.UpdateFailed) {
                count(Update.FAILED);
            } else if (event instanceof LifecycleEvent.RolledBack) {
                count(Update.ROLLED_BACK);
            }
        }
    }

    private void observe(Effect effect, MonotonicTime now) {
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

    private void observe(InstanceView view, MonotonicTime now) {
        Launch launch = starting.get(view.id());
        if (launch != null
                && view.state() == InstanceState.RUNNING
                && requireNonNull(view.run()).number() == launch.run()) {
            starting.remove(view.id());
            double seconds = now.since(launch.at()).toMillis() / 1000.0;
            starts[(int) BOUNDS.stream().filter(bound -> bound < seconds).count()]++;
            startSeconds += seconds;
        }
    }

    public Snapshot snapshot() {
        List<Long> buckets = Arrays.stream(starts).boxed().toList();
        return new Snapshot(turns, Map.copyOf(counts), Map.copyOf(probes), buckets, startSeconds);
    }
}
