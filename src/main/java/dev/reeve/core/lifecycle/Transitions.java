package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.HealthCheck;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Applies a {@link RunEvent} to an instance. In every method, {@code goal} is null if the instance should not run. */
final class Transitions {
    /** The minimum time between launches, so that no backoff setting causes a busy loop. */
    static final Duration LAUNCH_SPACING = Duration.ofMillis(250);

    private static final String LEFTOVERS = "its main process exited and left others behind, which were stopped; "
            + "a service must stay in the foreground";

    private Transitions() {}

    static Instance on(RunEvent event, Instance instance, @Nullable Goal goal, MonotonicTime now) {
        if (instance.phase() instanceof Phase.Removing(long run)) {
            return event instanceof RunEvent.Destroyed && event.run() == run
                    ? instance.withPhase(new Phase.Gone())
                    : instance;
        }
        if (!(instance.phase() instanceof Phase.Active active) || active.run().number() != event.run()) {
            return instance;
        }
        Goal current = instance.hasRevisionOf(goal) ? goal : null;
        return switch (event) {
            case RunEvent.Launched launched -> launched(instance, active, launched, current, now);
            case RunEvent.StopBegan _ -> stopBegan(instance, active, current);
            case RunEvent.StopBlocked blocked ->
                active instanceof Phase.Stopping(Run run, Phase.Cause cause, String reason, String _)
                        ? instance.withPhase(new Phase.Stopping(run, cause, reason, blocked.reason()))
                        : instance;
            case RunEvent.Exited exited -> exited(instance, active, exited.outcome(), current);
            case RunEvent.Ended ended -> ended(instance, active, ended.outcome(), current, now);
            case RunEvent.Probed probed -> probed(instance, probed, current, now);
            case RunEvent.OutputLost lost -> instance.with(instance.history().lost(lost.total()));
            case RunEvent.Destroyed _ -> instance;
        };
    }

    private static Instance launched(
            Instance instance, Phase.Active active, RunEvent.Launched event, @Nullable Goal goal, MonotonicTime now) {
        Run run = new Run(active.run().number(), active.run().revision(), event.pid(), event.began());
        return switch (active) {
            case Phase.Launching _ -> {
                HealthCheck check = goal == null ? null : goal.spec().healthCheck();
                boolean wasReady = instance.history().readyRun() == run.number();
                yield instance.withPhase(new Phase.Started(run, HealthState.begin(check, wasReady, now)));
            }
            case Phase.Stopping stopping ->
                instance.withPhase(new Phase.Stopping(run, stopping.cause(), stopping.reason(), stopping.blocked()));
            case Phase.Started _ -> instance;
        };
    }

    private static Instance stopBegan(Instance instance, Phase.Active active, @Nullable Goal goal) {
        if (active instanceof Phase.Stopping) {
            return instance;
        }
        return goal == null
                ? instance.stopping(active.run())
                : fault(instance, active.run(), "was stopped by its shim, on a signal or an earlier agent's order");
    }

    static Instance fault(Instance instance, Run run, String reason) {
        return instance.withPhase(new Phase.Stopping(run, Phase.Cause.FAULT, reason, ""))
                .with(instance.history().failed(reason));
    }

    private static Instance probed(Instance instance, RunEvent.Probed event, @Nullable Goal goal, MonotonicTime now) {
        if (!(instance.phase() instanceof Phase.Started(Run run, HealthState healthState))
                || !healthState.awaits(event.probe())) {
            return instance;
        }
        if (goal == null) {
            return instance.withPhase(new Phase.Started(run, healthState.unanswered(now))); // it may be wanted again
        }
        HealthCheck check = requireNonNull(goal.spec().healthCheck());
        HealthState next = switch (event.result()) {
            case PASSED -> healthState.passed(check, now);
            case PASSED_BEFORE_LISTENING -> healthState.passedEarly(goal.spec(), false, event.detail(), now);
            case PASSED_DURING_SETUP -> healthState.passedEarly(goal.spec(), true, event.detail(), now);
            case FAILED -> healthState.failed(check, event.detail(), now);
            case SKIPPED -> healthState.skipped(check, event.detail(), now);
        };
        return instance.withPhase(new Phase.Started(run, next))
                .with(next.ready() ? instance.history().ready(run.number()) : instance.history());
    }

    private static Instance exited(Instance instance, Phase.Active active, RunOutcome outcome, @Nullable Goal goal) {
        RunHistory history = switch (outcome) {
            case RunOutcome.Exit exit ->
                instance.history().exited(exit.code(), exit.killer() == RunOutcome.Killer.GRACE_PERIOD);
            case RunOutcome.LaunchFailed _, RunOutcome.ShimLost _ ->
                instance.history().exited(null, false);
            case RunOutcome.Aborted _ -> instance.history();
        };
        if (active instanceof Phase.Stopping) {
            return instance.with(history);
        }
        if (goal == null || outcome instanceof RunOutcome.Aborted) {
            return instance.with(history).stopping(active.run());
        }
        String reason = describe(outcome);
        return instance.with(completes(outcome, goal) ? history : history.failed(reason))
                .withPhase(new Phase.Stopping(active.run(), Phase.Cause.EXIT, reason, ""));
    }

    private static Instance ended(
            Instance instance, Phase.Active active, RunOutcome outcome, @Nullable Goal goal, MonotonicTime now) {
        Instance exited = exited(instance, active, outcome, goal);
        Phase.Stopping stopping = (Phase.Stopping) exited.phase();
        Instance over = exited.with(exited.history().ended(stopping.run().number()));
        if (goal == null || stopping.cause() == Phase.Cause.REQUEST || outcome instanceof RunOutcome.Aborted) {
            return over.withPhase(new Phase.Waiting());
        }
        if (stopping.cause() == Phase.Cause.EXIT && completes(outcome, goal)) {
            return over.withPhase(new Phase.Completed(active instanceof Phase.Stopping ? LEFTOVERS : ""));
        }
        if (stopping.cause() == Phase.Cause.EXIT
                && !retries(outcome, goal.spec().policy().restart())) {
            return over.withPhase(new Phase.Failed(stopping.reason()));
        }
        return backOff(over, stopping, goal.spec(), outcome instanceof RunOutcome.Exit exit ? exit.at() : now);
    }

    private static Instance backOff(
            Instance instance, Phase.Stopping stopping, ServiceSpec spec, MonotonicTime endedAt) {
        RunHistory history = instance.history();
        Run run = stopping.run();
        Backoff backoff = spec.policy().backoff();
        // Time spent failing to get ready is not uptime.
        boolean worked = run.pid() != 0 && (spec.healthCheck() == null || history.readyRun() == run.number());
        int streak =
                worked && endedAt.since(run.began()).compareTo(backoff.resetAfter()) >= 0 ? 1 : history.streak() + 1;
        int limit = spec.policy().restart().limit();
        if (limit > 0 && streak > limit) {
            String restarts = limit + (limit == 1 ? " restart" : " restarts");
            return instance.withPhase(new Phase.Failed(stopping.reason() + "; gave up after " + restarts));
        }
        MonotonicTime until =
                endedAt.plus(backoff.delay(streak)).orLater(run.began().plus(LAUNCH_SPACING));
        return instance.with(history.withCounts(history.restarts(), streak))
                .withPhase(new Phase.BackingOff(until, stopping.reason()));
    }

    private static boolean completes(RunOutcome outcome, Goal goal) {
        return outcome instanceof RunOutcome.Exit exit
                && exit.code() == 0
                && exit.fault().isEmpty()
                && !goal.spec().policy().restart().afterSuccess();
    }

    private static boolean retries(RunOutcome outcome, RestartPolicy policy) {
        if (outcome instanceof RunOutcome.Exit exit && exit.fault().equals(RunOutcome.Exit.LOST_NETWORK)) {
            return true; // it did not end by itself
        }
        return outcome instanceof RunOutcome.LaunchFailed failed
                ? failed.retryable() && policy.afterFailedLaunch()
                : policy.afterFailure();
    }

    private static String describe(RunOutcome outcome) {
        return switch (outcome) {
            case RunOutcome.Exit exit
            when exit.killer() == RunOutcome.Killer.MEMORY_LIMIT -> "ran out of memory, and was killed by the kernel";
            case RunOutcome.Exit exit when !exit.fault().isEmpty() -> exit.fault();
            case RunOutcome.Exit exit when exit.signal() != null -> "was killed by " + exit.signal();
            case RunOutcome.Exit exit -> "exited with code " + exit.code();
            case RunOutcome.LaunchFailed failed -> "could not start: " + failed.reason();
            case RunOutcome.ShimLost _ -> "lost its shim, so its processes were stopped";
            case RunOutcome.Aborted _ -> "was aborted";
        };
    }
}
