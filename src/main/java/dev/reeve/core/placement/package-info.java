/** Decides which nodes run a service's replicas. It does no I/O. */
@NullMarked
package dev.reeve.core.placement;

import org.jspecify.annotations.NullMarked;
