/** Checks that an agent can start on a home's state, and repairs that state. */
@NullMarked
package dev.reeve.agent.recovery;

import org.jspecify.annotations.NullMarked;
