/** The only home of native calls, {@code /proc}, cgroups, and the launching of host programs. */
@NullMarked
package dev.reeve.linux;

import org.jspecify.annotations.NullMarked;
