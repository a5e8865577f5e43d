/** Turns commands such as {@code up} and {@code restart} into plans, and sorts the goals of an outdated store. */
@NullMarked
package dev.reeve.core.planning;

import org.jspecify.annotations.NullMarked;
