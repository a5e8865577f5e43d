/** Routes devices' traffic through services: the kill switch, the gateways and the routes' schedules. */
@NullMarked
package dev.reeve.agent.routing;

import org.jspecify.annotations.NullMarked;
