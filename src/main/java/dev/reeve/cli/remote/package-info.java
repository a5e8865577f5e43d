/** A command's end of a fleet: saved contexts, and a request handler that sends to the fleet's servers. */
@NullMarked
package dev.reeve.cli.remote;

import org.jspecify.annotations.NullMarked;
