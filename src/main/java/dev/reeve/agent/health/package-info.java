/** Runs health probes. {@code core.lifecycle} decides when to probe, and what a failure means. */
@NullMarked
package dev.reeve.agent.health;

import org.jspecify.annotations.NullMarked;
