/** Reconciles a project's allocations with its goals. It works only on the ledger, within a transaction. */
@NullMarked
package dev.reeve.server.fleet.scheduler;

import org.jspecify.annotations.NullMarked;
