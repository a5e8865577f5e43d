/** The agent's loop, the state that it owns, and the effects that it starts. */
@NullMarked
package dev.reeve.agent.loop;

import org.jspecify.annotations.NullMarked;
