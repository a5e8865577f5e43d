/** Starts, stops and checks the agent and server daemons, and locates their files and systemd units. */
@NullMarked
package dev.reeve.host.daemon;

import org.jspecify.annotations.NullMarked;
