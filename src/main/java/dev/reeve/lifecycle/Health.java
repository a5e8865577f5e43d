package dev.reeve.lifecycle;

public enum Health {
    NONE,
    STARTING,
    HEALTHY,
    UNHEALTHY
}
