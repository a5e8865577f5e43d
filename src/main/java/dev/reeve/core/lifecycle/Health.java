package dev.reeve.core.lifecycle;

/** The result of a run's health check. It is {@code NONE} if there is no check, or no run. */
public enum Health {
    NONE,
    STARTING,
    HEALTHY,
    UNHEALTHY
}
