/** A server's certificates, and the tokens that it signs. */
@NullMarked
package dev.reeve.server.trust;

import org.jspecify.annotations.NullMarked;
