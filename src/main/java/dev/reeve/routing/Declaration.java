package dev.reeve.routing;

import dev.reeve.manifest.spec.Routing;
import java.util.List;

/**
 * A project's routes and gateways with their allocations, as the agent's store has them beside the project's goals. One
 * with {@link Routing#NONE} records their removal: a store that merely lacks a project removes nothing.
 *
 * @param serial orders all declarations, so that an old copy of the store cannot undo a later one
 */
record Declaration(long serial, String project, Routing routing, List<Slot> slots) {}
