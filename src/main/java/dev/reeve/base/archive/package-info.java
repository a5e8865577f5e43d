/** Reads tar archives, compressed streams and the files that are bundled in Reeve's jar. */
@NullMarked
package dev.reeve.base.archive;

import org.jspecify.annotations.NullMarked;
