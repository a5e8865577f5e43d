package dev.reeve.manifest;

import static java.util.stream.Collectors.joining;

import dev.reeve.manifest.text.Problem;
import dev.reeve.manifest.text.Problems;
import java.util.List;

/** Carries all errors and warnings that were found. */
public final class InvalidManifestException extends RuntimeException {
    private final transient List<Problem> problems;

    public InvalidManifestException(Problems found) {
        this(found.all());
    }

    public InvalidManifestException(List<Problem> problems) {
        this.problems = problems;
    }

    public List<Problem> problems() {
        return problems;
    }

    /** Whoever prints the message adds the label "error:", so no line starts with it. */
    @Override
    public String getMessage() {
        return problems.stream()
                .map(problem -> problem.toString().replaceFirst("^error: ", ""))
                .collect(joining("\n"));
    }
}
