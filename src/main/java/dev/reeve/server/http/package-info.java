/** The server's daemon, its routes and its client. */
@NullMarked
package dev.reeve.server.http;

import org.jspecify.annotations.NullMarked;
