/** Stores a fleet's records, events and audit log in SQLite or PostgreSQL, without interpreting them. */
@NullMarked
package dev.reeve.server.fleet.store;

import org.jspecify.annotations.NullMarked;
