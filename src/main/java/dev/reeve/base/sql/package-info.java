/** Statements and transactions, for the agent's store and the fleet's. */
@NullMarked
package dev.reeve.base.sql;

import org.jspecify.annotations.NullMarked;
