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
    /** The instance's node is out of contact. This occurs only in a fleet. */
    UNKNOWN;

    /** Returns true if the instance has processes, or is about to. */
    public boolean isActive() {
        return this == STARTING || this == RUNNING || this == STOPPING;
    }
}
