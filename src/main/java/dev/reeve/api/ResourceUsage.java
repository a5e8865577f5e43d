package dev.reeve.api;

import java.time.Duration;

/**
 * What a run has used.
 *
 * @param unenforced which of its limits do not hold, and why; empty when all do
 */
public record ResourceUsage(Duration cpu, long memoryBytes, String unenforced) {}
