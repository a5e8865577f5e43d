package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.time.Instant;

/** The right to run one command in one run, for the user who asked for it. */
public record SessionGrant(
        String grant,

        @JsonPropertyDescription("The session's id in the audit log.")
        String session,

        Instant expires) {}
