package dev.reeve.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Selects events.
 *
 * @param project null for all
 * @param services empty for all
 * @param after a cursor; null to begin with the last {@code tail} events
 */
public record EventQuery(
        @Nullable String project,
        List<String> services,
        @Nullable Long after,
        long tail,
        boolean follow) {}
