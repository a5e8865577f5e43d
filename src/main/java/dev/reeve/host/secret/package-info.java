/** Keeps secrets unreadable: sealed for the store, and struck out of text that may repeat them. */
@NullMarked
package dev.reeve.host.secret;

import org.jspecify.annotations.NullMarked;
