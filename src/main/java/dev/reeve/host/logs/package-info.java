/** Reads the log files that shims write: tail, follow, merge by time, and levels. It never holds up a writer. */
@NullMarked
package dev.reeve.host.logs;

import org.jspecify.annotations.NullMarked;
