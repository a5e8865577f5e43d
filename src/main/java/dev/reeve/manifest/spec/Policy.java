package dev.reeve.manifest.spec;

import java.time.Duration;
import java.util.List;

/**
 * What the agent decides by. A change here applies at once and restarts nothing.
 *
 * @param job whether another service waits for this one to complete
 */
public record Policy(
        int replicas,
        List<Dependency> dependsOn,
        RestartPolicy restart,
        Backoff backoff,
        Duration startTimeout,
        boolean autostart,
        boolean job) {}
