/** A fleet, as the commands on a workstation see it: saved contexts, and an agent's operations over its servers. */
@NullMarked
package dev.reeve.cli.remote;

import org.jspecify.annotations.NullMarked;
