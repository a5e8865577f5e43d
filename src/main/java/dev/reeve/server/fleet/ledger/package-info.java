/** A fleet's records, as each server has them in memory. */
@NullMarked
package dev.reeve.server.fleet.ledger;

import org.jspecify.annotations.NullMarked;
