/** Runs work on platform and virtual threads, and passes failures and interrupts between them. */
@NullMarked
package dev.reeve.base.concurrent;

import org.jspecify.annotations.NullMarked;
