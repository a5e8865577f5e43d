package dev.reeve.api;

import java.time.Duration;

/**
 * The resources that a run has used.
 *
 * @param unenforced which of its limits are not enforced, and why; empty if all are
 */
public record ResourceUsage(Duration cpu, long memoryBytes, String unenforced) {}
