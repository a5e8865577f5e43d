/** The GraphQL schema, and how its fields map to requests. It knows nothing of HTTP. */
@NullMarked
package dev.reeve.api.graphql;

import org.jspecify.annotations.NullMarked;
