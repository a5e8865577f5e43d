/** Native calls and the launching of host programs, which no other package may do; {@code /proc}, cgroups and threads. */
@NullMarked
package dev.reeve.base.linux;

import org.jspecify.annotations.NullMarked;
