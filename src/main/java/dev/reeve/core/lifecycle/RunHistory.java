package dev.reeve.core.lifecycle;

import org.jspecify.annotations.Nullable;

/**
 * Counters and results that an instance keeps across runs.
 *
 * @param restarts the number of automatic restarts of the current revision
 * @param streak the number of consecutive short runs, which sets the backoff
 * @param lastRun the number of the latest run that has ended
 * @param readyRun the number of the latest run that became ready
 * @param graceExpired whether the last run to exit had to be killed
 * @param setbacks the total number of failures, which lets a waiting command distinguish a new failure from an old one
 */
public record RunHistory(
        int restarts,
        int streak,
        long lastRun,
        long readyRun,
        @Nullable Integer exitCode,
        boolean graceExpired,
        long setbacks,
        String lastSetback,
        long lostBytes) {
    static final RunHistory NONE = new RunHistory(0, 0, 0, 0, null, false, 0, "", 0);

    RunHistory withCounts(int newRestarts, int newStreak) {
        return new RunHistory(
                newRestarts, newStreak, lastRun, readyRun, exitCode, graceExpired, setbacks, lastSetback, lostBytes);
    }

    RunHistory ended(long run) {
        return new RunHistory(
                restarts, streak, run, readyRun, exitCode, graceExpired, setbacks, lastSetback, lostBytes);
    }

    RunHistory ready(long run) {
        return new RunHistory(restarts, streak, lastRun, run, exitCode, graceExpired, setbacks, lastSetback, lostBytes);
    }

    RunHistory exited(@Nullable Integer code, boolean killed) {
        return new RunHistory(restarts, streak, lastRun, readyRun, code, killed, setbacks, lastSetback, lostBytes);
    }

    RunHistory failed(String reason) {
        return new RunHistory(
                restarts, streak, lastRun, readyRun, exitCode, graceExpired, setbacks + 1, reason, lostBytes);
    }

    RunHistory lost(long total) {
        long lost = Math.max(total, lostBytes);
        return new RunHistory(restarts, streak, lastRun, readyRun, exitCode, graceExpired, setbacks, lastSetback, lost);
    }
}
