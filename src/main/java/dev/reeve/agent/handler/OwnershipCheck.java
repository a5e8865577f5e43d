package dev.reeve.agent.handler;

import dev.reeve.agent.loop.AgentTransaction;
import dev.reeve.agent.loop.EventLoop;
import dev.reeve.api.Progress;
import dev.reeve.api.ProjectInfo;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.ownership.Ownership;
import dev.reeve.core.ownership.Requester;
import dev.reeve.core.ownership.ResourceNameConflicts;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Checks one request against a project's {@link Ownership}. The ownership is read off the loop, which must not wait for a
 * disk, and is confirmed on the loop, in the transaction of the change.
 *
 * @param manifest the request's manifest; null if it has none
 */
public record OwnershipCheck(
        EventLoop loop,
        DataDeleter deletions,
        Ownership ownership,
        @Nullable ProjectOutline manifest) {
    /** Both methods refuse a project of this node's fleet. */
    public record Factory(EventLoop loop, DataDeleter deletions) {
        /** For {@code up} and {@code run}. It first waits for any deletion of the project's data. */
        OwnershipCheck admit(Project project, boolean takeOver, Progress progress)
                throws IOException, InterruptedException {
            deletions.await(project.name(), progress);
            OwnershipCheck check = read(project.name(), project.outline());
            check.ownership().admit(project.outline(), takeOver).ifPresent(note -> progress.note("", note));
            return check;
        }

        OwnershipCheck permitDeletion(String project, Requester requester) throws IOException, InterruptedException {
            OwnershipCheck check = read(project, requester.manifest());
            check.ownership().permitDeletion(requester);
            return check;
        }

        private OwnershipCheck read(String project, @Nullable ProjectOutline manifest)
                throws IOException, InterruptedException {
            Ownership stored = loop.call((state, _) -> stored(AgentTransaction.dryRun(state), project));
            if (manifest != null && !stored.isOwnedBy(manifest)) {
                ProjectOutline owner = stored.owner();
                boolean exists = owner != null && mayExist(Path.of(owner.manifest()));
                Ownership.Data data = deletions.dataOf(project).survey();
                stored = new Ownership(project, owner, exists, stored.isUp(), data);
            }
            return new OwnershipCheck(loop, deletions, stored, manifest);
        }
    }

    /** A manifest on a mount that does not respond may still exist. */
    private static boolean mayExist(Path manifest) {
        try {
            return !Files.notExists(MountGuard.check(manifest));
        } catch (IOException noAnswer) {
            return true;
        }
    }

    private static Ownership stored(AgentTransaction transaction, String project) throws IOException {
        transaction.state().assignments().refuseIfOwned(project);
        boolean isUp = transaction.goals(project).stream().anyMatch(goal -> goal.desire() != Goal.Desire.REMOVED);
        return new Ownership(project, transaction.owner(project).orElse(null), true, isUp, Ownership.Data.NONE);
    }

    /** Refuses if another manifest has taken the project, or brought it up, since the ownership was read. */
    void confirm(AgentTransaction transaction) throws IOException {
        Ownership now = stored(transaction, ownership.project());
        ProjectOutline owner = now.owner();
        if (manifest != null
                && owner != null
                && !now.isOwnedBy(manifest)
                && (!ownership.isOwnedBy(owner) || (now.isUp() && !ownership.isUp()))) {
            throw ProjectInfo.ownedElsewhere(ownership.project(), owner.manifest());
        }
    }

    /** A one-off copy creates and mounts the project's volumes, so its manifest becomes the owner unless the project is up. */
    void claimForOneOff(Project pinned) throws IOException, InterruptedException {
        String project = pinned.name();
        ResourceNameConflicts conflicts = conflictsOf(pinned);
        loop.execute((state, _) -> {
            AgentTransaction transaction = AgentTransaction.begin(state);
            confirmUse(transaction, conflicts);
            if (transaction.goals(project).isEmpty()) {
                transaction.recordOwner(project, pinned.outline());
                List<String> released = state.assignments().ownsProject(project) ? List.of(project) : List.of();
                state.assignments().setOwned(released, List.of(), false, transaction.writes());
            }
        });
    }

    /** Call off the loop. The images must be pinned, because they declare volumes too. */
    ResourceNameConflicts conflictsOf(Project pinned) {
        return new ResourceNameConflicts(pinned.name(), pinned.services(), deletions.volumeCreators()::of);
    }

    /** Call before services are given the project's storage. */
    void confirmUse(AgentTransaction transaction, ResourceNameConflicts conflicts) throws IOException {
        confirm(transaction);
        deletions.refuseIfInProgress(ownership.project());
        conflicts.refuse(
                transaction.projects(), transaction::goals, transaction.state().assignments()::isFleetVolume);
    }
}
