package dev.reeve.lifecycle;

import dev.reeve.manifest.spec.ServiceSpec;

/** One replica's own goal, on a node that has only some of a service's replicas. */
public record Allocated(ServiceSpec spec, Order order, long revision, long attempt, boolean dependencyUnready) {}
