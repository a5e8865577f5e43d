package dev.reeve.api;

import dev.reeve.manifest.text.Problem;
import dev.reeve.manifest.text.SourceLocation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A problem in a manifest, as JSON. */
public record ProblemRecord(
        Problem.Severity severity,
        String message,
        @Nullable String file,
        @Nullable Integer line,
        @Nullable Integer column) {
    public static List<ProblemRecord> of(List<Problem> problems) {
        return problems.stream().map(ProblemRecord::of).toList();
    }

    private static ProblemRecord of(Problem problem) {
        SourceLocation at = problem.position();
        return at == null
                ? new ProblemRecord(problem.severity(), problem.message(), null, null, null)
                : new ProblemRecord(problem.severity(), problem.message(), at.file(), at.line(), at.column());
    }
}
