/** The agent: the loop that owns all state, the effects that it hands out, and the operations on it. */
@NullMarked
package dev.reeve.agent;

import org.jspecify.annotations.NullMarked;
