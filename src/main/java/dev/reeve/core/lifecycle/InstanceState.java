package dev.reeve.core.lifecycle;

/** An instance's state as users see it. */
public enum InstanceState {
    WAITING,
    STARTING,
    RUNNING,
    BACKING_OFF,
    STOPPING,
    STOPPED,
    COMPLETED,
    FAILED,
    /** Only in a fleet: its node is out of contact. */
    UNKNOWN;

    /** Whether the instance has, or is about to have, processes. */
    public boolean isActive() {
        return this == STARTING || this == RUNNING || this == STOPPING;
    }
}
