package dev.reeve.core.lifecycle;

/** The state that a fleet tells a node to put one replica in. */
public enum DesiredState {
    RUN,
    /** The replica should run, but must wait for its dependencies. A run of another revision is stopped. */
    HOLD,
    STOP,
    REMOVE;

    public boolean wantsRun() {
        return this == RUN || this == HOLD;
    }
}
