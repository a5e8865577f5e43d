/** An agent's side of a fleet: who it is there, its link to a server, and its place in the overlay. */
@NullMarked
package dev.reeve.agent.node;

import org.jspecify.annotations.NullMarked;
