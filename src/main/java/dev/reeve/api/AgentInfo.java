package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** Identifies an agent. */
public record AgentInfo(
        @JsonPropertyDescription("Always ok.") String status,
        long pid,
        String version,
        String build,
        String socket,

        @JsonPropertyDescription("The directory of its store.")
        String state,

        @JsonPropertyDescription("False when it runs in the foreground, as under systemd.")
        boolean detached,

        long uptimeSeconds,

        @JsonPropertyDescription(
                "The parent of new runs' cgroups; null before the first launch, and where there can be none.")
        @Nullable
        String cgroups) {}
