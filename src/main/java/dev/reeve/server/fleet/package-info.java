/** A server's part in a fleet: the nodes' links, enrolment, and the handler for the fleet's requests. */
@NullMarked
package dev.reeve.server.fleet;

import org.jspecify.annotations.NullMarked;
