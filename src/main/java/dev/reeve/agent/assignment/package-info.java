/** Turns a fleet's assignments into this agent's goals, and reports their status. */
@NullMarked
package dev.reeve.agent.assignment;

import org.jspecify.annotations.NullMarked;
