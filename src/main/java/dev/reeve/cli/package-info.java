/** The commands. Most run inside the agent on behalf of a thin client, so none may touch {@code System}. */
@NullMarked
package dev.reeve.cli;

import org.jspecify.annotations.NullMarked;
