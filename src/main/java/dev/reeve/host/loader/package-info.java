/** Reads manifests for commands that run in the agent, without putting its heap at risk. */
@NullMarked
package dev.reeve.host.loader;

import org.jspecify.annotations.NullMarked;
