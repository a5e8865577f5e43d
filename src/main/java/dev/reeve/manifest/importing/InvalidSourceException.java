package dev.reeve.manifest.importing;

import static java.util.stream.Collectors.joining;

import dev.reeve.manifest.text.Problem;
import dev.reeve.manifest.text.Problems;
import java.util.List;

/** The file to import has errors. */
public final class InvalidSourceException extends RuntimeException {
    private final transient List<Problem> problems;

    InvalidSourceException(Problems found) {
        super(found.all().stream().map(Problem::toString).collect(joining("\n")));
        this.problems = found.all();
    }

    public List<Problem> problems() {
        return problems;
    }
}
