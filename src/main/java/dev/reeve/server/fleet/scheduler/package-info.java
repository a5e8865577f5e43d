/** Brings a project's allocations in line with its goals. It works on the ledger alone, within a transaction. */
@NullMarked
package dev.reeve.server.fleet.scheduler;

import org.jspecify.annotations.NullMarked;
