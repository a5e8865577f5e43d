/** A fleet's log of records, its events and its audit log, in SQLite or PostgreSQL. It knows nothing of what they mean. */
@NullMarked
package dev.reeve.server.fleet.store;

import org.jspecify.annotations.NullMarked;
