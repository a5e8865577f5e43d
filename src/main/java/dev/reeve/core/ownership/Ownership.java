package dev.reeve.core.ownership;

import static java.util.stream.Collectors.toSet;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.manifest.ProjectOutline;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides which manifest may bring up a project or delete its data on one machine.
 *
 * @param owner null if none is recorded, as for data from a former fleet or from before owners were stored
 * @param ownerExists whether the owner's manifest file still exists
 * @param isUp whether the project has services
 */
public record Ownership(String project, @Nullable ProjectOutline owner, boolean ownerExists, boolean isUp, Data data) {
    /**
     * The data that the machine has for a project.
     *
     * @param services the services that have a log or a data directory
     * @param volumes the named volumes
     * @param hasState whether there is any volume or non-empty data directory
     * @param hasLogs whether any log contains output
     */
    public record Data(Set<String> services, Set<String> volumes, boolean hasState, boolean hasLogs) {
        public static final Data NONE = new Data(Set.of(), Set.of(), false, false);

        boolean exists() {
            return hasState || hasLogs;
        }
    }

    /** Returns the stored outline if it matches the goals' manifest, or else derives one. Old stores have none. */
    public static Optional<ProjectOutline> ownerOf(Optional<ProjectOutline> stored, List<Goal> goals) {
        if (goals.isEmpty()) {
            return stored;
        }
        String manifest = goals.getFirst().owner();
        return stored.filter(outline -> outline.manifest().equals(manifest))
                .or(() -> Optional.of(ProjectOutline.of(
                        manifest, goals.stream().map(Goal::spec).toList(), "")));
    }

    public boolean isOwnedBy(ProjectOutline manifest) {
        return owner != null && owner.manifest().equals(manifest.manifest());
    }

    /** Throws if the manifest may not use this project. Returns a message for the user if it takes over data. */
    public Optional<String> admit(ProjectOutline manifest, boolean takeOver) {
        if (isOwnedBy(manifest) || (!isUp && !data.exists())) {
            return Optional.empty();
        }
        // If the project is down, logs alone do not block a second checkout.
        boolean succeeds = ownerExists
                ? !isUp && !data.hasState() && isSuccessor(manifest)
                : !data.hasState() || isSuccessor(manifest);
        if (!succeeds && !takeOver) {
            String remedy = "Give this one another name with --project or 'name:', or move the project here"
                    + (data.exists() ? ", with its data," : "") + " with `reeve up --take-over`.";
            throw new RefusedException(ErrorCode.CONFLICT, describe() + ". " + remedy);
        }
        return Optional.of("taking over the " + (data.hasState() ? "data" : "logs") + " of " + project
                        + (owner == null ? ", which had no owner on record" : " from " + owner.manifest()))
                .filter(_ -> data.hasState() || (ownerExists && data.hasLogs()));
    }

    /** Throws unless the request comes from the owner, from its successor, or from a command with no manifest. */
    public void permitDeletion(Requester requester) {
        ProjectOutline manifest = requester.manifest();
        if (manifest == null || isOwnedBy(manifest) || (!isUp && !data.exists())) {
            return;
        }
        boolean abandoned = owner != null && requester.byName();
        if (ownerExists || !(abandoned || (isSuccessor(manifest) && declaresAllVolumes(manifest)))) {
            throw deletionRefused(project, describe());
        }
    }

    public static RefusedException beingDeleted(String project) {
        String reason = "Nothing was changed, because `down --volumes` is deleting the data of " + project;
        return new RefusedException(ErrorCode.CONFLICT, reason + ". Try again once that is done.");
    }

    public static RefusedException deletionRefused(String project, String why) {
        String remedy = "Delete its data with its own manifest, or with `reeve down --volumes --project " + project
                + "` from a directory that has no manifest.";
        return new RefusedException(ErrorCode.CONFLICT, why + ". Nothing was changed. " + remedy);
    }

    /** Returns true if the manifest appears to be the owner's, moved or renamed. */
    private boolean isSuccessor(ProjectOutline manifest) {
        if (owner != null && owner.directory().equals(manifest.directory())) {
            return true;
        }
        Set<String> services =
                owner == null ? data.services() : owner.services().keySet();
        return manifest.sharesService(services) && manifest.sharesVolume(currentVolumes());
    }

    private boolean declaresAllVolumes(ProjectOutline manifest) {
        return manifest.volumes().containsAll(currentVolumes());
    }

    /** Returns the existing volumes that the owner still declared, or all of them if it declared none of them. */
    private Set<String> currentVolumes() {
        Set<String> declared = data.volumes().stream()
                .filter(name -> owner != null && owner.volumes().contains(name))
                .collect(toSet());
        return declared.isEmpty() ? data.volumes() : declared;
    }

    private String describe() {
        String volumes = data.volumes().isEmpty()
                ? ""
                : " (" + Values.listAbbreviated(data.volumes().stream().sorted().toList()) + ")";
        if (owner == null) {
            return "Project " + project + " has data" + volumes
                    + " with no owner on record, and this manifest does not match it";
        }
        return "Project " + project + " belongs to " + owner.manifest()
                + (ownerExists ? "" : ", which is gone, and this manifest does not match it")
                + (isUp ? "" : ". It is down, and still has its " + (data.hasState() ? "data" + volumes : "logs"));
    }
}
