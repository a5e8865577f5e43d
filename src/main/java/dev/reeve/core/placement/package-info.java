/** Decides which nodes get a service's replicas. It is pure, like the lifecycle. */
@NullMarked
package dev.reeve.core.placement;

import org.jspecify.annotations.NullMarked;
