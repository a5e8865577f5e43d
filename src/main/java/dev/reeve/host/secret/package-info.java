/** Encrypts secrets for the store, and redacts them from text. */
@NullMarked
package dev.reeve.host.secret;

import org.jspecify.annotations.NullMarked;
