/**
 * The values that pass between the lifecycle and the runtime: effects to carry out, and the events and outcomes of
 * runs.
 */
@NullMarked
package dev.reeve.core.run;

import org.jspecify.annotations.NullMarked;
