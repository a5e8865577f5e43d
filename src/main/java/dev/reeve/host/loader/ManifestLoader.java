package dev.reeve.host.loader;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.Manifest;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads a project's files as {@link Manifest} does, and throws {@link InvalidManifestException} likewise. In the agent,
 * a parse that passes its memory budget is begun again in a {@link ManifestWorker}.
 */
public record ManifestLoader(LocalHost host, boolean inAgent) {
    /** For a command that goes on to make much more of the project than the parse did. */
    private static final long SMALL_BYTES = 4 << 20;

    public String name(ManifestOptions request) throws InterruptedException {
        return requireNonNull(ask(new ManifestQuery(ManifestQuery.Kind.NAME, request, List.of(), null))
                .name());
    }

    public Optional<ProjectOutline> outline(ManifestOptions request) throws InterruptedException {
        return Optional.ofNullable(ask(new ManifestQuery(ManifestQuery.Kind.OUTLINE, request, List.of(), null))
                .outline());
    }

    public Project project(ManifestOptions request, List<String> targets, @Nullable String runtime)
            throws InterruptedException {
        return requireNonNull(ask(new ManifestQuery(ManifestQuery.Kind.PROJECT, request, targets, runtime))
                .project());
    }

    /** For a command that needs no agent. {@link ManifestTooLargeException} sends it to a process of its own. */
    public Project smallProject(ManifestOptions request, List<String> targets, @Nullable String runtime) {
        ManifestQuery query = new ManifestQuery(ManifestQuery.Kind.PROJECT, request, targets, runtime);
        return requireNonNull(answerHere(query, SMALL_BYTES).project());
    }

    private ManifestQuery.Answer ask(ManifestQuery query) throws InterruptedException {
        try {
            return answerHere(query, BudgetedHost.SHARED_BYTES);
        } catch (ManifestTooLargeException overBudget) {
            try {
                return ManifestWorker.ask(query, host.catalogFolder().get());
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }
    }

    private ManifestQuery.Answer answerHere(ManifestQuery query, long limit) {
        if (!inAgent) {
            return query.answer(host);
        }
        try (BudgetedHost budgeted = new BudgetedHost(host, limit)) {
            return query.answer(budgeted);
        }
    }
}
