package dev.reeve.api;

import org.jspecify.annotations.Nullable;

/**
 * Which agent answers.
 *
 * @param detached false when something else, such as systemd or a terminal, runs it in the foreground
 * @param cgroups the folder of its services' cgroups; null where it can have none
 */
public record AgentInfo(
        String status,
        long pid,
        String version,
        String build,
        String socket,
        String state,
        boolean detached,
        long uptimeSeconds,
        @Nullable String cgroups) {}
