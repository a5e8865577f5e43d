package dev.reeve.core.lifecycle;

/** What a fleet wants of one replica on one node. */
public enum DesiredState {
    RUN,
    /** It is wanted, but what it depends on is not ready yet. A run of another revision is stopped. */
    HOLD,
    STOP,
    REMOVE;

    public boolean wantsRun() {
        return this == RUN || this == HOLD;
    }
}
