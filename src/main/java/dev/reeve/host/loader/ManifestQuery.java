package dev.reeve.host.loader;

import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.loading.ProjectNameCache;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A query about a project's files. It can be sent to a {@link ManifestWorker}. */
record ManifestQuery(
        Kind kind,
        ManifestOptions request,
        List<String> targets,
        @Nullable String runtime) {
    private static final ProjectNameCache NAMES = new ProjectNameCache();

    enum Kind {
        NAME,
        OUTLINE,
        PROJECT
    }

    /** Only the requested component is set. */
    record Answer(
            @Nullable String name,
            @Nullable ProjectOutline outline,
            @Nullable Project project) {}

    Answer answer(ManifestHost host) {
        return switch (kind) {
            case NAME -> new Answer(Manifest.nameOf(request, host, NAMES), null, null);
            case OUTLINE -> new Answer(null, Manifest.outlineOf(request, host).orElse(null), null);
            case PROJECT -> new Answer(null, null, new Manifest(request, host).project(targets, runtime));
        };
    }
}
