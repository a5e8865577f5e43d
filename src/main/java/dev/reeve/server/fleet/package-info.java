/** A server's part in a fleet: the nodes' links, enrolment, and the operations behind the commands. */
@NullMarked
package dev.reeve.server.fleet;

import org.jspecify.annotations.NullMarked;
