package dev.reeve.lifecycle;

import org.jspecify.annotations.Nullable;

/**
 * What an instance remembers of its runs.
 *
 * @param restarts automatic restarts of the current revision
 * @param streak short runs in a row, which sets the backoff
 * @param lastRun the latest run that has ended
 * @param readyRun the latest run that got ready
 * @param graceExpired whether the last run to exit had to be killed
 * @param setbacks how often anything went wrong, so that a waiting command can tell a new failure from an old one
 */
public record History(
        int restarts,
        int streak,
        long lastRun,
        long readyRun,
        @Nullable Integer exitCode,
        boolean graceExpired,
        long setbacks,
        String lastSetback,
        long lostBytes) {
    static final History NONE = new History(0, 0, 0, 0, null, false, 0, "", 0);

    History counting(int newRestarts, int newStreak) {
        return new History(
                newRestarts, newStreak, lastRun, readyRun, exitCode, graceExpired, setbacks, lastSetback, lostBytes);
    }

    History ended(long run) {
        return new History(restarts, streak, run, readyRun, exitCode, graceExpired, setbacks, lastSetback, lostBytes);
    }

    History ready(long run) {
        return new History(restarts, streak, lastRun, run, exitCode, graceExpired, setbacks, lastSetback, lostBytes);
    }

    History exited(@Nullable Integer code, boolean killed) {
        return new History(restarts, streak, lastRun, readyRun, code, killed, setbacks, lastSetback, lostBytes);
    }

    History setBack(String reason) {
        return new History(
                restarts, streak, lastRun, readyRun, exitCode, graceExpired, setbacks + 1, reason, lostBytes);
    }

    History lost(long total) {
        return new History(
                restarts,
                streak,
                lastRun,
                readyRun,
                exitCode,
                graceExpired,
                setbacks,
                lastSetback,
                Math.max(total, lostBytes));
    }
}
