package dev.reeve.routing;

import dev.reeve.json.Json;
import dev.reeve.manifest.spec.Routing;
import java.io.IOException;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tools.jackson.core.JacksonException;

/** The latest {@link Declaration} of each project that the agent's store holds. One thread calls at a time. */
final class Declarations {
    private final Map<String, Declaration> stored = new HashMap<>();

    void load(Collection<String> rows) throws IOException {
        try {
            rows.forEach(row -> add(Json.read(row, Declaration.class)));
        } catch (JacksonException damaged) {
            throw new IOException(
                    "the routes in the agent's store are damaged: " + damaged.getOriginalMessage(), damaged);
        }
    }

    void add(Declaration declaration) {
        stored.put(declaration.project(), declaration);
    }

    Routing routingOf(String project) {
        Declaration declaration = stored.get(project);
        return declaration == null ? Routing.NONE : declaration.routing();
    }

    /** Declares what {@code allocated} has of the project. The clock keeps serials rising when both files were lost. */
    Declaration next(String project, Book allocated, Instant now) {
        long last = stored.values().stream().mapToLong(Declaration::serial).reduce(allocated.serial(), Math::max);
        return new Declaration(
                Math.max(last + 1, now.toEpochMilli()),
                project,
                allocated.projects().getOrDefault(project, Routing.NONE),
                allocated.slots().stream()
                        .filter(slot -> slot.service().project().equals(project))
                        .toList());
    }

    /** The book with the declarations that a crash kept from reaching it. */
    Book replayOn(Book book, Instant now) {
        List<Declaration> missed = stored.values().stream()
                .filter(declaration -> declaration.serial() > book.serial())
                .sorted(Comparator.comparingLong(Declaration::serial))
                .toList();
        Book result = book;
        for (Declaration declaration : missed) {
            result = result.with(declaration, now);
        }
        return result;
    }
}
