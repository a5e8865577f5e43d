package dev.reeve.api;

import org.jspecify.annotations.Nullable;

/**
 * Who asks, for the audit log.
 *
 * @param user as the kernel tells it
 * @param sudoUser as the caller's own environment does
 */
public record Actor(String user, @Nullable String sudoUser) {}
