/** The agent's SQLite database. Only the loop's thread uses it. */
@NullMarked
package dev.reeve.agent.store;

import org.jspecify.annotations.NullMarked;
