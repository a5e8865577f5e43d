/**
 * Containers' networks: addresses, bridges, this agent's nftables table, the resolvers and a fleet's overlay. All of
 * it follows from the {@code Layout}, and exists on the host only while something runs in it.
 */
@NullMarked
package dev.reeve.host.network;

import org.jspecify.annotations.NullMarked;
