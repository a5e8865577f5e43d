/** The DNS records that each member sees, and the resolvers that serve them. */
@NullMarked
package dev.reeve.host.network.dns;

import org.jspecify.annotations.NullMarked;
