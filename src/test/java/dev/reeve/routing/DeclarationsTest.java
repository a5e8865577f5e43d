package dev.reeve.routing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.json.Json;
import dev.reeve.manifest.spec.Routing;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DeclarationsTest {
    private static final Instant NOW = Instant.parse("2027-01-01T22:00:00Z");

    private Book released;
    private Declaration routes;
    private Declaration removal;

    @BeforeEach
    void readTheBookOfTheFirstRelease() throws IOException {
        try (InputStream fixture = getClass().getResourceAsStream("routes-1.json")) {
            released = Json.read(new String(fixture.readAllBytes(), UTF_8), Book.class);
        }
        routes = new Declarations().next("home", released, NOW);
        removal = new Declaration(routes.serial() + 1, "home", Routing.NONE, List.of());
    }

    private static Book replay(Book book, Declaration... stored) throws IOException {
        Declarations declarations = new Declarations();
        declarations.load(Stream.of(stored).map(Json::write).toList());
        return declarations.replayOn(book, NOW);
    }

    @Test
    void aStoreWithoutDeclarationsRemovesNothing() throws IOException {
        assertThat(replay(released)).isEqualTo(released);
    }

    @Test
    void aDeclarationThatMissedTheBookIsAppliedWithItsAllocations() throws IOException {
        Book book = replay(Book.EMPTY, routes);

        assertThat(book.projects()).isEqualTo(released.projects()).containsKey("home");
        assertThat(book.slots()).isEqualTo(released.slots());
        assertThat(replay(book, removal).projects()).isEmpty();
        assertThat(replay(book, removal).slots()).isEmpty();
    }

    @Test
    void aPauseOutlastsADeclarationOfTheSameRoute() throws IOException {
        assertThat(replay(released, routes).notes().get("home/tv").hold())
                .isNotNull()
                .isEqualTo(released.notes().get("home/tv").hold());
    }

    @Test
    void anOldCopyOfTheStoreCannotRemoveLaterRoutesEvenIfTheClockWentBack() throws IOException {
        Declarations declarations = new Declarations();
        declarations.add(removal);
        Book later = Book.EMPTY.with(declarations.next("home", released, Instant.EPOCH), NOW);

        assertThat(replay(later, removal).projects()).containsKey("home");
    }
}
