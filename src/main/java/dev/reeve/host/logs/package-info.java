/** Reads, tails, follows, filters and merges the log files that shims write. It never blocks a writer. */
@NullMarked
package dev.reeve.host.logs;

import org.jspecify.annotations.NullMarked;
