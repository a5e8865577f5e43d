/** Decides which manifest owns a project, which services an {@code up} may remove, and which names conflict. */
@NullMarked
package dev.reeve.core.ownership;

import org.jspecify.annotations.NullMarked;
