package dev.reeve.api;

/**
 * How an attached command ended.
 *
 * @param code as a shell would report it: 126 or 127 for a command that could not be run
 * @param note details that the code does not give; may be empty
 */
public record SessionResult(int code, String note) {}
