/** The agent's nftables rules for isolation, NAT and published ports, and the IP forwarding that they need. */
@NullMarked
package dev.reeve.host.network.rules;

import org.jspecify.annotations.NullMarked;
