package dev.reeve.agent.routing;

import dev.reeve.manifest.spec.RoutingSpec;
import java.util.List;

/**
 * A project's routes and gateways with their allocations, as the agent's store has them beside the project's goals. One
 * with {@link RoutingSpec#NONE} records their removal: a store that merely lacks a project removes nothing.
 *
 * @param serial orders all declarations, so that an old copy of the store cannot undo a later one
 */
record RouteDeclaration(long serial, String project, RoutingSpec routing, List<GatewayAllocation> slots) {}
