package dev.reeve.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.HealthCheck;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What each report does to an instance. {@code goal} is null when the instance should not run. */
final class Reactions {
    /** The least time from one launch to the next, so that no backoff setting makes a busy loop. */
    static final Duration LAUNCH_SPACING = Duration.ofMillis(250);

    private static final String LEFTOVERS = "its main process exited and left others behind, which were stopped; "
            + "a service must stay in the foreground";

    private Reactions() {}

    static Instance on(Report report, Instance instance, @Nullable Goal goal, Moment now) {
        if (instance.phase() instanceof Phase.Removing(long ticket)) {
            return report instanceof Report.Destroyed && report.run() == ticket
                    ? instance.in(new Phase.Gone())
                    : instance;
        }
        if (!(instance.phase() instanceof Phase.Active active) || active.run().number() != report.run()) {
            return instance;
        }
        Goal fitting = instance.fits(goal) ? goal : null;
        return switch (report) {
            case Report.Launched launched -> launched(instance, active, launched, fitting, now);
            case Report.StopBegan _ -> stopBegan(instance, active, fitting);
            case Report.StopBlocked blocked ->
                active instanceof Phase.Stopping stopping
                        ? instance.in(new Phase.Stopping(
                                stopping.run(), stopping.cause(), stopping.reason(), blocked.reason()))
                        : instance;
            case Report.Exited exited -> exited(instance, active, exited.ending(), fitting);
            case Report.Ended ended -> ended(instance, active, ended.ending(), fitting, now);
            case Report.Probed probed -> probed(instance, probed, fitting, now);
            case Report.OutputLost lost -> instance.with(instance.history().lost(lost.total()));
            case Report.Destroyed _ -> instance;
        };
    }

    private static Instance launched(
            Instance instance, Phase.Active active, Report.Launched report, @Nullable Goal goal, Moment now) {
        Run run = new Run(active.run().number(), active.run().revision(), report.pid(), report.began());
        return switch (active) {
            case Phase.Launching _ -> {
                HealthCheck check = goal == null ? null : goal.spec().healthCheck();
                boolean wasReady = instance.history().readyRun() == run.number();
                yield instance.in(new Phase.Started(run, Checkup.begin(check, wasReady, now)));
            }
            case Phase.Stopping stopping ->
                instance.in(new Phase.Stopping(run, stopping.cause(), stopping.reason(), stopping.blocked()));
            case Phase.Started _ -> instance;
        };
    }

    private static Instance stopBegan(Instance instance, Phase.Active active, @Nullable Goal goal) {
        if (active instanceof Phase.Stopping) {
            return instance;
        }
        return goal == null
                ? instance.in(new Phase.Stopping(active.run(), Phase.Cause.REQUEST, ""))
                : fault(instance, active.run(), "was stopped by its shim, on a signal or an earlier agent's order");
    }

    static Instance fault(Instance instance, Run run, String reason) {
        return instance.in(new Phase.Stopping(run, Phase.Cause.FAULT, reason))
                .with(instance.history().setBack(reason));
    }

    private static Instance probed(Instance instance, Report.Probed report, @Nullable Goal goal, Moment now) {
        if (!(instance.phase() instanceof Phase.Started(Run run, Checkup checkup)) || !checkup.awaits(report.probe())) {
            return instance;
        }
        if (goal == null) {
            return instance.in(new Phase.Started(run, checkup.unanswered(now))); // it may yet be wanted again
        }
        HealthCheck check = requireNonNull(goal.spec().healthCheck());
        Checkup next = switch (report.result()) {
            case PASSED -> checkup.passed(check, now);
            case PASSED_BEFORE_LISTENING -> checkup.passedEarly(goal.spec(), false, report.detail(), now);
            case PASSED_DURING_SETUP -> checkup.passedEarly(goal.spec(), true, report.detail(), now);
            case FAILED -> checkup.failed(check, report.detail(), now);
            case SKIPPED -> checkup.skipped(check, report.detail(), now);
        };
        return instance.in(new Phase.Started(run, next))
                .with(next.ready() ? instance.history().ready(run.number()) : instance.history());
    }

    private static Instance exited(Instance instance, Phase.Active active, Ending ending, @Nullable Goal goal) {
        History history = switch (ending) {
            case Ending.Exit exit ->
                instance.history().exited(exit.code(), exit.killer() == Ending.Killer.GRACE_PERIOD);
            case Ending.Refusal _, Ending.Loss _ -> instance.history().exited(null, false);
            case Ending.Vanishing _ -> instance.history();
        };
        if (active instanceof Phase.Stopping) {
            return instance.with(history);
        }
        if (goal == null || ending instanceof Ending.Vanishing) {
            return instance.with(history).in(new Phase.Stopping(active.run(), Phase.Cause.REQUEST, ""));
        }
        String reason = describe(ending);
        return instance.with(completes(ending, goal) ? history : history.setBack(reason))
                .in(new Phase.Stopping(active.run(), Phase.Cause.EXIT, reason));
    }

    private static Instance ended(
            Instance instance, Phase.Active active, Ending ending, @Nullable Goal goal, Moment now) {
        Instance exited = exited(instance, active, ending, goal);
        Phase.Stopping stopping = (Phase.Stopping) exited.phase();
        Instance over = exited.with(exited.history().ended(stopping.run().number()));
        if (goal == null || stopping.cause() == Phase.Cause.REQUEST || ending instanceof Ending.Vanishing) {
            return over.in(new Phase.Waiting());
        }
        if (stopping.cause() == Phase.Cause.EXIT && completes(ending, goal)) {
            return over.in(new Phase.Completed(active instanceof Phase.Stopping ? LEFTOVERS : ""));
        }
        if (stopping.cause() == Phase.Cause.EXIT
                && !retries(ending, goal.spec().policy().restart())) {
            return over.in(new Phase.Failed(stopping.reason()));
        }
        return backOff(over, stopping, goal.spec(), ending instanceof Ending.Exit exit ? exit.at() : now);
    }

    private static Instance backOff(Instance instance, Phase.Stopping stopping, ServiceSpec spec, Moment endedAt) {
        History history = instance.history();
        Run run = stopping.run();
        Backoff backoff = spec.policy().backoff();
        // Time spent failing to get ready is not uptime.
        boolean worked = run.pid() != 0 && (spec.healthCheck() == null || history.readyRun() == run.number());
        int streak =
                worked && endedAt.since(run.began()).compareTo(backoff.resetAfter()) >= 0 ? 1 : history.streak() + 1;
        int limit = spec.policy().restart().limit();
        if (limit > 0 && streak > limit) {
            return instance.in(new Phase.Failed(
                    stopping.reason() + "; gave up after " + limit + (limit == 1 ? " restart" : " restarts")));
        }
        Moment until = endedAt.plus(backoff.delay(streak)).orLater(run.began().plus(LAUNCH_SPACING));
        return instance.with(history.counting(history.restarts(), streak))
                .in(new Phase.BackingOff(until, stopping.reason()));
    }

    private static boolean completes(Ending ending, Goal goal) {
        return ending instanceof Ending.Exit exit
                && exit.code() == 0
                && exit.mishap().isEmpty()
                && !goal.spec().policy().restart().afterSuccess();
    }

    private static boolean retries(Ending ending, RestartPolicy policy) {
        if (ending instanceof Ending.Exit exit && exit.mishap().equals(Ending.Exit.LOST_NETWORK)) {
            return true; // it did not end by itself
        }
        return ending instanceof Ending.Refusal refusal
                ? refusal.mayPass() && policy.afterFailedLaunch()
                : policy.afterFailure();
    }

    private static String describe(Ending ending) {
        return switch (ending) {
            case Ending.Exit exit -> exit.describe();
            case Ending.Refusal refusal -> "could not start: " + refusal.reason();
            case Ending.Loss _ -> "lost its shim, so its processes were stopped";
            case Ending.Vanishing _ -> "vanished";
        };
    }
}
