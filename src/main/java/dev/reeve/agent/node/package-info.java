/** An agent's part in a fleet: its identity, its connection to a server, and its membership of the overlay network. */
@NullMarked
package dev.reeve.agent.node;

import org.jspecify.annotations.NullMarked;
