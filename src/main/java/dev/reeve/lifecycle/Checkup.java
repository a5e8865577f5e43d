package dev.reeve.lifecycle;

import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.HealthCheck;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The health and readiness of a started run.
 *
 * @param ready whether it has ever been ready
 * @param since when the wait for readiness began
 * @param overdue whether that wait has passed its limit
 * @param probes how many probes were sent; only the answer to the last one counts
 * @param failures failed probes in a row
 * @param nextProbe {@link Moment#NEVER} while one is out, and without a health check
 * @param detail what the last failed probe said, or why the last one could not be run
 */
record Checkup(
        Health health,
        boolean ready,
        Moment since,
        boolean overdue,
        long probes,
        int failures,
        Moment nextProbe,
        String detail) {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(20);
    private static final Duration LONGEST_EARLY_PAUSE = Duration.ofSeconds(1);
    private static final double EARLY_GROWTH = 1.3;

    /** It is part of the detail, so that a fleet's server learns of it from a node of any build. */
    private static final String SKIPPED = "its health check could not be run: ";

    /** {@code wasReady} is for a run that an earlier agent saw get ready. */
    static Checkup begin(@Nullable HealthCheck check, boolean wasReady, Moment now) {
        if (check == null) {
            return new Checkup(Health.NONE, true, now, false, 0, 0, Moment.NEVER, "");
        }
        return new Checkup(
                wasReady ? Health.HEALTHY : Health.STARTING, wasReady, now, false, 0, 0, now.plus(FIRST_PAUSE), "");
    }

    /** When the run must be ready, or as a job complete. */
    Moment deadline(ServiceSpec spec) {
        return overdue || (ready && !spec.policy().job()) ? Moment.NEVER : since.plus(spec.readinessLimit());
    }

    Checkup probing() {
        return new Checkup(health, ready, since, overdue, probes + 1, failures, Moment.NEVER, detail);
    }

    Checkup unanswered(Moment now) {
        return new Checkup(health, ready, since, overdue, probes, failures, now, detail);
    }

    boolean awaits(long probe) {
        return probe == probes && nextProbe.equals(Moment.NEVER);
    }

    Checkup passed(HealthCheck check, Moment now) {
        return new Checkup(Health.HEALTHY, true, since, overdue && ready, probes, 0, now.plus(check.interval()), "");
    }

    Checkup failed(HealthCheck check, String why, Moment now) {
        int inARow = Math.min(failures, Integer.MAX_VALUE - 1) + 1;
        Health verdict = (ready ? inARow >= check.retries() : overdue) ? Health.UNHEALTHY : health;
        Duration pause = ready ? check.interval() : earlyPause(check, inARow);
        return new Checkup(verdict, ready, since, overdue, probes, inARow, now.plus(pause), why);
    }

    /** It counts neither way. */
    Checkup skipped(HealthCheck check, String why, Moment now) {
        Duration pause = ready ? check.interval() : LONGEST_EARLY_PAUSE;
        return new Checkup(health, ready, since, overdue, probes, failures, now.plus(pause), SKIPPED + why);
    }

    boolean wasSkipped() {
        return detail.startsWith(SKIPPED);
    }

    /** A run that could not be probed is overdue, but is unhealthy only once a probe has failed. */
    Checkup pastDeadline() {
        return new Checkup(
                ready || wasSkipped() ? health : Health.UNHEALTHY,
                ready,
                since,
                true,
                probes,
                failures,
                nextProbe,
                detail);
    }

    Checkup withNewDeadline(Moment now) {
        return new Checkup(ready ? health : Health.STARTING, ready, now, false, probes, failures, nextProbe, detail);
    }

    /** What is wrong; empty while nothing is. */
    String complaint(ServiceSpec spec) {
        String limit = Durations.format(spec.readinessLimit());
        if (!ready) {
            String last = detail.isEmpty() ? "its health check has not answered" : detail;
            return overdue ? "was not ready within " + limit + ": " + last : "";
        }
        if (health == Health.UNHEALTHY) {
            return "is unhealthy: " + detail;
        }
        return overdue ? "has not completed within its start_timeout of " + limit + ", and is left running" : "";
    }

    private static Duration earlyPause(HealthCheck check, int failures) {
        if (check.startInterval() != null) {
            return check.startInterval();
        }
        long longest = Math.min(LONGEST_EARLY_PAUSE.toMillis(), check.interval().toMillis());
        return Duration.ofMillis(
                Math.min(longest, Math.round(FIRST_PAUSE.toMillis() * Math.pow(EARLY_GROWTH, failures - 1))));
    }
}
