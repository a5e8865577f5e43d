/** Reading tar archives and compressed streams. */
@NullMarked
package dev.reeve.base.archive;

import org.jspecify.annotations.NullMarked;
