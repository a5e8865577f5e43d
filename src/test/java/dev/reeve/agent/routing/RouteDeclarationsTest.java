package dev.reeve.agent.routing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.spec.RoutingSpec;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RouteDeclarationsTest {
    private static final Instant NOW = Instant.parse("2027-01-01T22:00:00Z");

    private RoutingState released;
    private RouteDeclaration routes;
    private RouteDeclaration removal;

    @BeforeEach
    void readTheStateOfTheFirstRelease() throws IOException {
        try (InputStream fixture = getClass().getResourceAsStream("routes-1.json")) {
            released = Json.read(new String(fixture.readAllBytes(), UTF_8), RoutingState.class);
        }
        routes = new RouteDeclarations().next("home", released, NOW);
        removal = new RouteDeclaration(routes.serial() + 1, "home", RoutingSpec.NONE, List.of());
    }

    private static RoutingState replay(RoutingState state, RouteDeclaration... stored) throws IOException {
        RouteDeclarations declarations = new RouteDeclarations();
        declarations.load(Stream.of(stored).map(Json::write).toList());
        return declarations.replayOn(state, NOW);
    }

    @Test
    void aStoreWithoutDeclarationsRemovesNothing() throws IOException {
        assertThat(replay(released)).isEqualTo(released);
    }

    @Test
    void aDeclarationThatMissedTheStateIsAppliedWithItsAllocations() throws IOException {
        RoutingState state = replay(RoutingState.EMPTY, routes);

        assertThat(state.projects()).isEqualTo(released.projects()).containsKey("home");
        assertThat(state.slots()).isEqualTo(released.slots());
        assertThat(replay(state, removal).projects()).isEmpty();
        assertThat(replay(state, removal).slots()).isEmpty();
    }

    @Test
    void aPauseSurvivesADeclarationOfTheSameRoute() throws IOException {
        assertThat(replay(released, routes).notes().get("home/tv").hold())
                .isNotNull()
                .isEqualTo(released.notes().get("home/tv").hold());
    }

    @Test
    void anOldCopyOfTheStoreCannotRemoveLaterRoutesEvenIfTheClockWentBack() throws IOException {
        RouteDeclarations declarations = new RouteDeclarations();
        declarations.add(removal);
        RoutingState later = RoutingState.EMPTY.with(declarations.next("home", released, Instant.EPOCH), NOW);

        assertThat(replay(later, removal).projects()).containsKey("home");
    }
}
