package dev.reeve.agent.routing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real agent wrote the fixture. Never edit it: a later format gets a new fixture. */
class RoutingStoreTest {
    @Test
    void aStateOfTheFirstFormatLoadsCompletely(@TempDir Path directory) throws IOException {
        try (InputStream fixture = getClass().getResourceAsStream("routes-1.json")) {
            Files.copy(fixture, directory.resolve("routes.json"));
        }

        RoutingState state =
                new RoutingStore(directory, new RoutingNames("abcdef")).load().orElseThrow();

        List<EffectiveRoute> routes =
                EffectiveRoute.of(state, _ -> Optional.empty(), Instant.parse("2027-01-01T22:00:00Z"));
        assertThat(routes)
                .map(route -> route.key() + " " + route.stored().told())
                .containsExactly("home/tv goes direct: paused", "home/laptop goes through proxy");
        assertThat(new RoutingPlan(new RoutingNames("abcdef"), state, routes).recognised())
                .containsOnlyKeys("02:00:00:00:00:30", "02:00:00:00:00:40");
    }
}
