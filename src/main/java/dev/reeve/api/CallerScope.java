package dev.reeve.api;

/** Whether the caller has reached a fleet or an agent, and whether they may only read. */
public record CallerScope(boolean fleet, boolean readOnly) {
    public static final CallerScope AGENT = new CallerScope(false, false);
}
