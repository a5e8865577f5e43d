package dev.reeve.core.lifecycle;

import dev.reeve.manifest.ProjectOutline;
import org.jspecify.annotations.Nullable;

/**
 * Where a request to delete a project's data comes from.
 *
 * @param manifest the one that the command found or was given; null if there is none
 * @param byName whether the project was named with {@code --project}
 */
public record Requester(@Nullable ProjectOutline manifest, boolean byName) {
    /** As over HTTP, where a request has no directory. */
    public static final Requester BY_NAME = new Requester(null, true);
}
