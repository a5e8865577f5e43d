package dev.reeve.api;

import dev.reeve.lifecycle.RefusedException;
import java.util.Map;

/** A project that an agent runs, with how many of its instances are in each state. */
public record ProjectInfo(String name, String manifest, int services, Map<String, Long> instances) {
    /** For a command from another manifest that would give a project the same name. */
    public static RefusedException ownedElsewhere(String name, String manifest) {
        return new RefusedException(
                RefusedException.Kind.CONFLICT,
                "Project " + name + " belongs to " + manifest
                        + ". Give this one another name with --project or 'name:', or move the project here with `reeve up --take-over`.");
    }
}
