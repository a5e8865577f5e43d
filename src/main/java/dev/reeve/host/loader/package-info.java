/** Reads manifests for commands that run in the agent, within a memory budget. */
@NullMarked
package dev.reeve.host.loader;

import org.jspecify.annotations.NullMarked;
