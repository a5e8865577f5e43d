package dev.reeve.manifest.spec;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * When to probe a service, and what its failures mean.
 *
 * @param startInterval the pause between probes until the first success; null for a quick, growing one
 * @param startAllowance how long Compose would wait for the first success, where the user's own values say so
 * @param restart whether an unhealthy service is stopped and started
 */
public record HealthCheck(
        Probe probe,
        Duration interval,
        Duration timeout,
        int retries,
        Duration startPeriod,
        @Nullable Duration startInterval,
        Duration startAllowance,
        boolean restart) {}
