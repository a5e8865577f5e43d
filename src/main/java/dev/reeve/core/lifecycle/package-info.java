/**
 * Every decision about what runs: instance states, ordering, backoff, health and plans. Nothing here does I/O, reads a
 * clock or draws a random number, so a seeded simulation can drive all of it.
 */
@NullMarked
package dev.reeve.core.lifecycle;

import org.jspecify.annotations.NullMarked;
