/** The stable error codes, and the exceptions that reach a user. */
@NullMarked
package dev.reeve.base.error;

import org.jspecify.annotations.NullMarked;
