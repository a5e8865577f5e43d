package dev.reeve.api;

/**
 * How an attached command ended.
 *
 * @param code as a shell would give it: 126 or 127 for a command that could not be run
 * @param note what the code does not say; empty if nothing
 */
public record SessionResult(int code, String note) {}
