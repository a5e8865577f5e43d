/** Sends devices through services: the kill switch in the kernel, the gateways, and the routes' schedules. */
@NullMarked
package dev.reeve.agent.routing;

import org.jspecify.annotations.NullMarked;
