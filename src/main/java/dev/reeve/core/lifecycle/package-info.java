/**
 * The state machine that decides when instances start, stop, restart and update, on one machine or across a fleet.
 * Nothing here does I/O, reads a clock or uses randomness, so a seeded simulation can drive all of it.
 */
@NullMarked
package dev.reeve.core.lifecycle;

import org.jspecify.annotations.NullMarked;
