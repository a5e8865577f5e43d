/** Follows instances towards their goals, for a command that waits and for the events of a boot. */
@NullMarked
package dev.reeve.core.progress;

import org.jspecify.annotations.NullMarked;
