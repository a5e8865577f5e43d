package dev.reeve.agent;

import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.AgentApi;
import dev.reeve.api.ProjectInfo;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.Ownership;
import dev.reeve.core.lifecycle.ResourceNameConflicts;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Holds one command to a project's {@link Ownership}. That is looked up off the loop, which must not wait for a disk, and
 * confirmed on the loop, in the transaction of the change.
 *
 * @param manifest the command's own; null if it has none
 */
record OwnershipCheck(Parts parts, Ownership seen, @Nullable ProjectOutline manifest) {
    /** Refuses a project of this node's fleet. */
    static OwnershipCheck of(Parts parts, String project, @Nullable ProjectOutline manifest)
            throws IOException, InterruptedException {
        Ownership stored = parts.loop().ask((core, _) -> stored(core, project));
        ProjectOutline owner = stored.owner();
        if (manifest == null || stored.isOwnedBy(manifest)) {
            return new OwnershipCheck(parts, stored, manifest);
        }
        boolean exists = owner != null && mayExist(Path.of(owner.manifest()));
        return new OwnershipCheck(
                parts,
                new Ownership(
                        project,
                        owner,
                        exists,
                        stored.isUp(),
                        parts.deletions().dataOf(project).survey()),
                manifest);
    }

    /** A manifest on a mount that does not answer is not known to be gone. */
    private static boolean mayExist(Path manifest) {
        try {
            return !Files.notExists(MountGuard.check(manifest));
        } catch (IOException noAnswer) {
            return true;
        }
    }

    /** For {@code up} and {@code run}. It first waits for a deletion that is under way. */
    static OwnershipCheck admitting(Parts parts, Project project, boolean takeOver, AgentApi.Progress progress)
            throws IOException, InterruptedException {
        parts.deletions().await(project.name(), progress);
        OwnershipCheck guard = of(parts, project.name(), project.outline());
        guard.seen().admit(project.outline(), takeOver).ifPresent(note -> progress.note("", note));
        return guard;
    }

    private static Ownership stored(AgentState core, String project) throws IOException {
        core.assignments().refuseIfOwned(project);
        boolean isUp = core.supervisor().goals(project).stream().anyMatch(goal -> goal.desire() != Goal.Desire.REMOVED);
        return new Ownership(project, ownerOf(core, project).orElse(null), true, isUp, Ownership.Data.NONE);
    }

    /** On the loop. Goals from before owners were stored name only their manifest. What a fleet has left has no owner. */
    static Optional<ProjectOutline> ownerOf(AgentState core, String project) throws IOException {
        if (core.assignments().ownsProject(project)) {
            return Optional.empty();
        }
        return Ownership.ownerOf(core.owners().find(project), core.supervisor().goals(project));
    }

    /** On the loop. */
    static void record(AgentState core, String project, ProjectOutline owner, WriteBatch intent) throws IOException {
        if (!core.owners().find(project).equals(Optional.of(owner))) {
            intent.putOwner(project, owner);
        }
    }

    /** On the loop. Refuses if another manifest has taken the project, or brought it up, since it was looked at. */
    void confirm(AgentState core) throws IOException {
        Ownership now = stored(core, seen.project());
        ProjectOutline owner = now.owner();
        if (manifest != null
                && owner != null
                && !now.isOwnedBy(manifest)
                && (!seen.isOwnedBy(owner) || (now.isUp() && !seen.isUp()))) {
            throw ProjectInfo.ownedElsewhere(seen.project(), owner.manifest());
        }
    }

    /** A one-off copy makes and mounts the project's volumes, so its manifest becomes the owner unless the project is up. */
    void claimForOneOff(Project pinned) throws IOException, InterruptedException {
        ResourceNameConflicts clashes = clashesOf(pinned);
        parts.loop().ask((core, _) -> {
            confirmUse(core, clashes);
            if (core.supervisor().goals(pinned.name()).isEmpty()) {
                WriteBatch intent = new WriteBatch();
                record(core, pinned.name(), pinned.outline(), intent);
                core.store(
                        core.assignments().ownsProject(pinned.name())
                                ? Assignments.owning(List.of(pinned.name()), List.of(), false)
                                : Map.of(),
                        intent);
            }
            return true;
        });
    }

    /** Off the loop. Images must be pinned, since they bring volumes. */
    ResourceNameConflicts clashesOf(Project pinned) {
        return ResourceNameConflicts.of(
                pinned.name(), pinned.services(), parts.deletions().volumeMakers()::of);
    }

    /** On the loop, before services are given the project's storage. */
    void confirmUse(AgentState core, ResourceNameConflicts clashes) throws IOException {
        confirm(core);
        parts.deletions().refuseIfUnderWay(seen.project());
        clashes.refuse(core.supervisor().projects(), core.supervisor()::goals, core.assignments()::isFleetVolume);
    }
}
