/** Log entries and queries, as readers see them. */
@NullMarked
package dev.reeve.api.logs;

import org.jspecify.annotations.NullMarked;
