package dev.reeve.lifecycle;

/** What a fleet wants of one replica on one node. */
public enum Order {
    RUN,
    /** It is wanted, but what it depends on is not ready yet. A run of another revision is stopped. */
    HOLD,
    STOP,
    REMOVE;

    public boolean wantsRun() {
        return this == RUN || this == HOLD;
    }
}
