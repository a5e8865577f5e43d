package dev.reeve.core.lifecycle;

public enum Health {
    NONE,
    STARTING,
    HEALTHY,
    UNHEALTHY
}
