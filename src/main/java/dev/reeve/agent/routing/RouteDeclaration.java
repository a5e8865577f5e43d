package dev.reeve.agent.routing;

import dev.reeve.manifest.spec.RoutingSpec;
import java.util.List;

/**
 * A project's routes and gateways with their allocations, as stored with its goals. A declaration of
 * {@link RoutingSpec#NONE} records a removal. A project that is merely missing from the store keeps its routes.
 *
 * @param serial orders all declarations, so that an old copy of the store cannot undo a later declaration
 */
record RouteDeclaration(long serial, String project, RoutingSpec routing, List<GatewayAllocation> slots) {}
