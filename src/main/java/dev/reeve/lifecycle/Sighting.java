package dev.reeve.lifecycle;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * An instance as its node tells a server of it. It holds all that the instance's neighbours and a rollout go by.
 *
 * @param revision of the goal that it last acted on, as is {@code attempt}
 * @param detail the reason for its state; for a run that has started, what its last failed probe said
 */
public record Sighting(
        long revision,
        long attempt,
        State state,
        Health health,
        boolean overdue,
        String detail,
        @Nullable Run run,
        Moment retryAt,
        History history) {
    /** Of an instance that the node does not have. */
    public static final Sighting NOTHING =
            new Sighting(0, 0, State.WAITING, Health.NONE, false, "", null, Moment.NEVER, History.NONE);

    static Sighting of(Instance instance, InstanceView view) {
        Checkup checkup = instance.phase() instanceof Phase.Started started ? started.checkup() : null;
        return new Sighting(
                instance.revision(),
                instance.attempt(),
                view.state(),
                view.health(),
                checkup != null && checkup.overdue(),
                checkup != null ? checkup.detail() : view.reason(),
                view.run(),
                view.retryAt(),
                view.history());
    }

    /** As an instance that has had {@code tries} further setbacks with a goal, and waits to try again. */
    public Sighting setBack(long goalRevision, long goalAttempt, String reason, int tries, Moment until) {
        History worse = history;
        for (int i = 0; i < tries; i++) {
            worse = worse.setBack(reason);
        }
        return new Sighting(
                goalRevision, goalAttempt, State.BACKING_OFF, Health.NONE, false, reason, null, until, worse);
    }

    /** Whether it has failed at this goal, and only a command may run it again: no boot does, and no other node. */
    public boolean staysFailed(Goal goal) {
        return state == State.FAILED
                && revision == goal.revision()
                && attempt == goal.attempt()
                && goal.spec().policy().restart().rerunsAtUp()
                && Reboot.endedByItself(history);
    }

    public Sighting saying(String words) {
        return new Sighting(revision, attempt, state, health, overdue, words, run, retryAt, history);
    }

    /** In another machine's terms: its numbers for revisions, and its clock, which is {@code ahead}. */
    public Sighting translated(LongUnaryOperator revisions, Duration ahead) {
        return new Sighting(
                revisions.applyAsLong(revision),
                attempt,
                state,
                health,
                overdue,
                detail,
                run == null
                        ? null
                        : new Run(
                                run.number(),
                                revisions.applyAsLong(run.revision()),
                                run.pid(),
                                run.began().plus(ahead)),
                retryAt.equals(Moment.NEVER) ? retryAt : retryAt.plus(ahead),
                history);
    }

    /** Whether it has processes that nobody has asked to end. */
    public boolean isUp() {
        return state == State.STARTING || state == State.RUNNING;
    }

    Instance restore(InstanceId id) {
        Run known = requireNonNullElse(run, new Run(0, revision, 0, new Moment(0)));
        Phase phase = switch (state) {
            case STARTING, RUNNING ->
                known.pid() == 0
                        ? new Phase.Launching(known)
                        : new Phase.Started(
                                known,
                                Checkup.reported(health, state == State.RUNNING, known.began(), overdue, detail));
            case STOPPING -> new Phase.Stopping(known, Phase.Cause.REQUEST, detail);
            case BACKING_OFF -> new Phase.BackingOff(retryAt, detail);
            case COMPLETED -> new Phase.Completed(detail);
            case FAILED -> new Phase.Failed(detail);
            case STOPPED -> new Phase.Stopped();
            case WAITING, UNKNOWN -> new Phase.Waiting();
        };
        return new Instance(id, phase, revision, attempt, history);
    }
}
