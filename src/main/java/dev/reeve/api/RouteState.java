package dev.reeve.api;

/** What becomes of a route's packets that are not for the LAN. */
public enum RouteState {
    BLOCKED,
    /** They go through its service. */
    ROUTED,
    DIRECT
}
