package dev.reeve.manifest.text;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects every mistake, so that the user hears of all at once. */
public final class Problems {
    private static final int MAX_OF_EACH_SEVERITY = 200;

    private final Set<Problem> errors = new LinkedHashSet<>();
    private final Set<Problem> warnings = new LinkedHashSet<>();

    public void error(String message) {
        error(null, message);
    }

    public void error(@Nullable Position position, String message) {
        if (!isFull()) {
            errors.add(new Problem(Problem.Severity.ERROR, message, position));
        }
    }

    public void warn(@Nullable Position position, String message) {
        if (warnings.size() < MAX_OF_EACH_SEVERITY) {
            warnings.add(new Problem(Problem.Severity.WARNING, message, position));
        }
    }

    public boolean hasErrors() {
        return !errors.isEmpty();
    }

    /** Whether further errors would be dropped, so that looking for them is a waste. */
    public boolean isFull() {
        return errors.size() >= MAX_OF_EACH_SEVERITY;
    }

    /** In reading order within each file. */
    public List<Problem> all() {
        List<Problem> all = Stream.concat(errors.stream(), warnings.stream())
                .sorted(Comparator.comparing(
                        Problem::position,
                        Comparator.nullsFirst(Comparator.<Position, String>comparing(
                                        at -> at.file().name())
                                .thenComparingInt(Position::line)
                                .thenComparingInt(Position::column))))
                .collect(Collectors.toCollection(ArrayList::new));
        if (isFull()) {
            all.add(new Problem(Problem.Severity.ERROR, "Stopped looking after " + errors.size() + " errors.", null));
        }
        return all;
    }
}
