package dev.reeve.api;

import org.jspecify.annotations.Nullable;

/**
 * Which agent answers.
 *
 * @param detached false when something else, such as systemd or a terminal, runs it in the foreground
 * @param cgroups where new runs' cgroups go; null before the first launch, and where there can be none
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
