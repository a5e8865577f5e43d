/** A fleet's records, which each server keeps in memory. */
@NullMarked
package dev.reeve.server.fleet.ledger;

import org.jspecify.annotations.NullMarked;
