/** The agent's SQLite database, its recovery copy, and its repair. Only the event loop's thread uses an open store. */
@NullMarked
package dev.reeve.agent.store;

import org.jspecify.annotations.NullMarked;
