package dev.reeve.api;

/** How long a request waits for its change. */
public enum ChangeMode {
    /** Until every instance is ready or has failed. */
    WAIT,
    /** Until the change is stored. */
    NO_WAIT,
    /** Only the plan is returned, and nothing is changed. */
    DRY_RUN;

    public static ChangeMode waiting(boolean wait) {
        return wait ? WAIT : NO_WAIT;
    }
}
