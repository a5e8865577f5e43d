/** The exceptions that reach a user. */
@NullMarked
package dev.reeve.base.error;

import org.jspecify.annotations.NullMarked;
