/** The server daemon, its HTTP routes and their client. */
@NullMarked
package dev.reeve.server.http;

import org.jspecify.annotations.NullMarked;
