package dev.reeve.loader;

import dev.reeve.manifest.Host;
import dev.reeve.manifest.Manifest;
import dev.reeve.manifest.NameCache;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What is asked of a project's files. It can be sent to a {@link ManifestWorker}. */
record ManifestQuery(
        Kind kind,
        Request request,
        List<String> targets,
        @Nullable String runtime) {
    private static final NameCache NAMES = new NameCache();

    enum Kind {
        NAME,
        OUTLINE,
        PROJECT
    }

    /** Only the part that was asked for is set. */
    record Answer(
            @Nullable String name,
            @Nullable ProjectOutline outline,
            @Nullable Project project) {}

    Answer answer(Host host) {
        return switch (kind) {
            case NAME -> new Answer(Manifest.nameOf(request, host, NAMES), null, null);
            case OUTLINE -> new Answer(null, Manifest.outlineOf(request, host).orElse(null), null);
            case PROJECT -> new Answer(null, null, new Manifest(request, host).project(targets, runtime));
        };
    }
}
