/**
 * The HTTP client, and the only package that uses Apache HttpComponents. Send a {@link
 * dev.reeve.base.http.ClientRequest} over a socket of your own with {@link dev.reeve.base.http.ClientConnection}, or to
 * any host, through a proxy if need be, with {@link dev.reeve.base.http.ConnectionPool}. Neither follows redirects.
 */
@NullMarked
package dev.reeve.base.http;

import org.jspecify.annotations.NullMarked;
