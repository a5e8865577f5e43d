package dev.reeve.core.ownership;

import dev.reeve.manifest.ProjectOutline;
import org.jspecify.annotations.Nullable;

/** Who asks to delete data: the command's manifest, if any, and whether {@code --project} named the project. */
public record Requester(@Nullable ProjectOutline manifest, boolean byName) {
    /** A request that has only the project's name, as over HTTP. */
    public static final Requester BY_NAME = new Requester(null, true);
}
