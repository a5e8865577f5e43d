/**
 * Every operation that an agent or a fleet offers, as one request record each, grouped by topic. The command line, REST,
 * GraphQL and the fleet's protocol all build these requests and pass them to a {@link RequestHandler}.
 */
@NullMarked
package dev.reeve.api.request;

import org.jspecify.annotations.NullMarked;
