/** The client side of {@code reeve-shim}: launch requests, the spawner, cgroups, probes, sessions and tunnels. */
@NullMarked
package dev.reeve.host.shim;

import org.jspecify.annotations.NullMarked;
