/** Runs anything under a shim: its record, cgroups, sessions and adoption. A {@code Driver} says what is run. */
@NullMarked
package dev.reeve.host.shim;

import org.jspecify.annotations.NullMarked;
