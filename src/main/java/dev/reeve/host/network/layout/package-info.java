/** The stored model of networks and their members, and the allocation of subnets, addresses and host ports. */
@NullMarked
package dev.reeve.host.network.layout;

import org.jspecify.annotations.NullMarked;
