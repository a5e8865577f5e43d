package dev.reeve.api;

/** What happens to a route's packets that are not addressed to the LAN. */
public enum RouteState {
    BLOCKED,
    /** They go through its service. */
    ROUTED,
    DIRECT
}
