/** System calls, {@code /proc}, files and host programs. No other package may make native calls or start programs. */
@NullMarked
package dev.reeve.base.linux;

import org.jspecify.annotations.NullMarked;
