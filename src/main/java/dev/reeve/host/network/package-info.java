/**
 * The networks of containers and microVMs. {@link dev.reeve.host.network.Networks} is the entry point. This package
 * applies the stored layout to the host: bridges, a rootless agent's namespace and a fleet's WireGuard interface. They
 * exist only while a member is running.
 */
@NullMarked
package dev.reeve.host.network;

import org.jspecify.annotations.NullMarked;
