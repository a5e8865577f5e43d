package dev.reeve.host.loader;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a project. In the agent, a parse that exceeds its memory budget is repeated in a {@link ManifestWorker}. */
public record ManifestLoader(LocalHost host, boolean inAgent) {
    /** The budget for a command that needs much more memory for the project than the parse does. */
    private static final long SMALL_BYTES = 4 << 20;

    public String name(ManifestOptions request) throws InterruptedException {
        ManifestQuery query = new ManifestQuery(ManifestQuery.Kind.NAME, request, List.of(), null);
        return requireNonNull(evaluate(query).name());
    }

    public Optional<ProjectOutline> outline(ManifestOptions request) throws InterruptedException {
        ManifestQuery query = new ManifestQuery(ManifestQuery.Kind.OUTLINE, request, List.of(), null);
        return Optional.ofNullable(evaluate(query).outline());
    }

    public Project project(ManifestOptions request, List<String> targets, @Nullable String runtime)
            throws InterruptedException {
        ManifestQuery query = new ManifestQuery(ManifestQuery.Kind.PROJECT, request, targets, runtime);
        return requireNonNull(evaluate(query).project());
    }

    /** For a command that needs no agent. It reruns in a separate JVM after a {@link ManifestTooLargeException}. */
    public Project smallProject(ManifestOptions request, List<String> targets, @Nullable String runtime) {
        ManifestQuery query = new ManifestQuery(ManifestQuery.Kind.PROJECT, request, targets, runtime);
        return requireNonNull(evaluateInProcess(query, SMALL_BYTES).project());
    }

    private ManifestQuery.Answer evaluate(ManifestQuery query) throws InterruptedException {
        try {
            return evaluateInProcess(query, BudgetedHost.SHARED_BYTES);
        } catch (ManifestTooLargeException overBudget) {
            try {
                return ManifestWorker.ask(query, host.catalogFolder().get());
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }
    }

    private ManifestQuery.Answer evaluateInProcess(ManifestQuery query, long limit) {
        if (!inAgent) {
            return query.answer(host);
        }
        try (BudgetedHost budgeted = new BudgetedHost(host, limit)) {
            return query.answer(budgeted);
        }
    }
}
