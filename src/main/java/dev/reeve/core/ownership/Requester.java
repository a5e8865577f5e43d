package dev.reeve.core.ownership;

import dev.reeve.manifest.ProjectOutline;
import org.jspecify.annotations.Nullable;

/**
 * The origin of a request to delete a project's data.
 *
 * @param manifest the manifest that the command found or was given; null if there is none
 * @param byName whether the project was named with {@code --project}
 */
public record Requester(@Nullable ProjectOutline manifest, boolean byName) {
    /** A request that has only the project's name, as over HTTP. */
    public static final Requester BY_NAME = new Requester(null, true);
}
