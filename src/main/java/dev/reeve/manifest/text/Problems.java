package dev.reeve.manifest.text;

import dev.reeve.manifest.text.Problem.Severity;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects errors and warnings, so that the user sees all of them at once. */
public final class Problems {
    private static final int MAX_OF_EACH_SEVERITY = 200;

    private static final Comparator<SourceLocation> READING_ORDER = Comparator.comparing(SourceLocation::file)
            .thenComparingInt(SourceLocation::line)
            .thenComparingInt(SourceLocation::column);

    private record Entry(
            Severity severity, String message, @Nullable SourcePosition at) {
        Problem problem() {
            return new Problem(severity, message, at == null ? null : SourceLocation.of(at));
        }
    }

    private final Set<Entry> errors = new LinkedHashSet<>();
    private final Set<Entry> warnings = new LinkedHashSet<>();
    private final LongConsumer budget;

    public Problems() {
        this(_ -> {});
    }

    /** {@code budget} receives estimates of the memory that parsing uses, and may stop it by throwing. */
    public Problems(LongConsumer budget) {
        this.budget = budget;
    }

    /** Call with an estimate, wherever a short text can expand to a large one: an alias, a variable, a base, an env file. */
    public void charge(long bytes) {
        budget.accept(bytes);
    }

    public void error(String message) {
        error(null, message);
    }

    public void error(@Nullable SourcePosition position, String message) {
        if (!isFull()) {
            errors.add(new Entry(Severity.ERROR, message, position));
        }
    }

    public void warn(@Nullable SourcePosition position, String message) {
        if (warnings.size() < MAX_OF_EACH_SEVERITY) {
            warnings.add(new Entry(Severity.WARNING, message, position));
        }
    }

    public boolean hasErrors() {
        return !errors.isEmpty();
    }

    /** Whether further errors would be dropped, so the caller can stop looking for them. */
    public boolean isFull() {
        return errors.size() >= MAX_OF_EACH_SEVERITY;
    }

    /** In reading order within each file. */
    public List<Problem> all() {
        List<Problem> all = Stream.concat(errors.stream(), warnings.stream())
                .map(Entry::problem)
                .sorted(Comparator.comparing(Problem::position, Comparator.nullsFirst(READING_ORDER)))
                .collect(Collectors.toCollection(ArrayList::new));
        if (isFull()) {
            all.add(new Problem(Severity.ERROR, "Stopped after " + errors.size() + " errors.", null));
        }
        return all;
    }
}
