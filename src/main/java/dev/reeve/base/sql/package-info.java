/** SQL statements and transactions, shared by the agent's store and the fleet's store. */
@NullMarked
package dev.reeve.base.sql;

import org.jspecify.annotations.NullMarked;
