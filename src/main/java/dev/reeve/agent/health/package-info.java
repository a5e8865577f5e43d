/** Carries out probes. When to probe, and what a failure means, is decided in {@code lifecycle}. */
@NullMarked
package dev.reeve.agent.health;

import org.jspecify.annotations.NullMarked;
