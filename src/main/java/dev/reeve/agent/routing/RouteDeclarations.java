package dev.reeve.agent.routing;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.spec.RoutingSpec;
import java.io.IOException;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tools.jackson.core.JacksonException;

/** The latest {@link RouteDeclaration} of each project in the agent's store. Not thread-safe. */
final class RouteDeclarations {
    private final Map<String, RouteDeclaration> stored = new HashMap<>();

    void load(Collection<String> rows) throws IOException {
        try {
            rows.forEach(row -> add(Json.read(row, RouteDeclaration.class)));
        } catch (JacksonException damaged) {
            throw new IOException(
                    "the routes in the agent's store are damaged: " + damaged.getOriginalMessage(), damaged);
        }
    }

    void add(RouteDeclaration declaration) {
        stored.put(declaration.project(), declaration);
    }

    RoutingSpec routingOf(String project) {
        RouteDeclaration declaration = stored.get(project);
        return declaration == null ? RoutingSpec.NONE : declaration.routing();
    }

    /** Returns the project's next declaration. Using the clock keeps serials rising even if all state was lost. */
    RouteDeclaration next(String project, RoutingState allocated, Instant now) {
        long last = stored.values().stream().mapToLong(RouteDeclaration::serial).reduce(allocated.serial(), Math::max);
        List<GatewayAllocation> slots = allocated.slots().stream()
                .filter(slot -> slot.project().equals(project))
                .toList();
        return new RouteDeclaration(
                Math.max(last + 1, now.toEpochMilli()), project, allocated.routingOf(project), slots);
    }

    /** Applies the declarations that were stored but, because of a crash, never reached the routing state. */
    RoutingState replayOn(RoutingState state, Instant now) {
        List<RouteDeclaration> missed = stored.values().stream()
                .filter(declaration -> declaration.serial() > state.serial())
                .sorted(Comparator.comparingLong(RouteDeclaration::serial))
                .toList();
        RoutingState result = state;
        for (RouteDeclaration declaration : missed) {
            result = result.with(declaration, now);
        }
        return result;
    }
}
