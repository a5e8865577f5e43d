package dev.reeve.server.fleet;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.ownership.Ownership;
import dev.reeve.core.ownership.Requester;
import dev.reeve.core.ownership.ResourceNameConflicts;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords.VolumeLocation;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Decides which manifests may change or delete a fleet's project. Manifests are on many machines, so their paths prove
 * nothing. A manifest belongs to the project if they share a service. Use it within one task of the ledger loop.
 */
record FleetOwnership(Ledger ledger, String project) {
    /** How long {@code up} stays blocked if a server dies while it deletes a project's data. */
    private static final Duration DELETION_LEASE = Duration.ofMinutes(2);

    private static final int MAX_PATH_LENGTH = 4096;

    /** Throws {@link InvalidValueException}. */
    static ProjectOutline checked(ProjectOutline outline) {
        Stream<String> sources = outline.services().values().stream().filter(source -> !source.isEmpty());
        if (Stream.concat(Stream.concat(Stream.of(outline.manifest()), outline.files().stream()), sources)
                .anyMatch(path -> path.length() > MAX_PATH_LENGTH || !path.matches("/[^\\x00]*"))) {
            throw new InvalidValueException("A manifest's path must be absolute.");
        }
        return outline;
    }

    List<Goal> goals() {
        return ledger.goals.under(project + "/");
    }

    Optional<ProjectOutline> owner() {
        return Ownership.ownerOf(ledger.owners.find(project), goals());
    }

    boolean isBeingDeleted(MonotonicTime now) {
        return ledger.deletions.matches(project, until -> !until.hasCome(now));
    }

    void admit(ProjectOutline manifest, List<ServiceSpec> specs, boolean takeOver, MonotonicTime now) {
        if (isBeingDeleted(now)) {
            throw Ownership.beingDeleted(project);
        }
        if (!takeOver && !matches(manifest)) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    describe(manifest)
                            + ". Give this one another name with --project or 'name:', or replace that project, and take its data, with `reeve up --take-over`.");
        }
        new ResourceNameConflicts(project, specs, this::creatorOf)
                .refuse(ledger.projects(), other -> ledger.goals.under(other + "/"), _ -> false);
    }

    /**
     * Sharing one service is enough for an {@code up}, but gives no right to delete volumes that the manifest does not
     * declare.
     */
    void permitDeletion(Requester requester) {
        ProjectOutline manifest = requester.manifest();
        if (manifest == null || (manifest.services().isEmpty() && isAtOwnersPath(manifest))) {
            return; // the second case is the owner's manifest when it cannot be read
        }
        if (!manifest.sharesService(deployed()) || !matchesData(manifest) || !manifest.sharesVolume(namedVolumes())) {
            throw Ownership.deletionRefused(project, describe(manifest));
        }
    }

    /** Blocks {@code up} while a node deletes data. Refuses if the project has been brought up again. */
    void holdForDeletion(MonotonicTime now) {
        if (!deployed().isEmpty()) {
            throw new RefusedException(ErrorCode.CONFLICT, "A later command has brought it up again.");
        }
        ledger.deletions.put(project, now.plus(DELETION_LEASE));
    }

    /** The owner stays on record while any data remains. */
    void endDeletion() {
        ledger.deletions.remove(project);
        if (goals().isEmpty() && !hasData()) {
            ledger.owners.remove(project);
        }
    }

    /** The note for an {@code up --take-over} that passes the project's data to an unrelated manifest. */
    Optional<String> takeOverNote(ProjectOutline manifest) {
        return hasData() && !matches(manifest)
                ? Optional.of("taking over the data of " + project
                        + owner().map(owner -> " from " + owner.manifest()).orElse(""))
                : Optional.empty();
    }

    private boolean matches(ProjectOutline manifest) {
        return deployed().isEmpty() ? matchesData(manifest) : manifest.sharesService(deployed());
    }

    private boolean matchesData(ProjectOutline manifest) {
        return !hasData()
                || (manifest.sharesService(lastServices())
                        && (isAtOwnersPath(manifest) || manifest.sharesVolume(namedVolumes())));
    }

    private boolean isAtOwnersPath(ProjectOutline manifest) {
        return owner().map(ProjectOutline::manifest).equals(Optional.of(manifest.manifest()));
    }

    private List<String> deployed() {
        return goals().stream()
                .filter(goal -> goal.desire() != Goal.Desire.REMOVED)
                .map(goal -> goal.spec().name())
                .sorted()
                .toList();
    }

    private List<String> lastServices() {
        return owner().stream()
                .flatMap(owner -> owner.services().keySet().stream())
                .sorted()
                .toList();
    }

    private boolean hasData() {
        return !ledger.dataLocations.keys(project + "/").isEmpty()
                || !namedVolumes().isEmpty();
    }

    /** The volumes that the project created, and those that were created for it by hand or restored. */
    private List<String> namedVolumes() {
        Pattern anonymous = Pattern.compile(Pattern.quote(project) + "_.+\\.\\d+_\\p{XDigit}{12}");
        Set<String> declared = owner().map(ProjectOutline::volumes).orElse(Set.of());
        return ledger.volumes.all().stream()
                .filter(volume -> volume.project().equals(project)
                        || (volume.project().isEmpty()
                                && declared.contains(volume.name())
                                && volume.name().startsWith(project + "_")))
                .map(VolumeLocation::name)
                .filter(anonymous.asMatchPredicate().negate())
                .toList();
    }

    /** {@code name} may be the prefix of an instance's anonymous volumes. */
    private Optional<String> creatorOf(String name) {
        return ledger.volumes
                .find(name)
                .or(() ->
                        name.endsWith("_") ? ledger.volumes.under(name).stream().findFirst() : Optional.empty())
                .map(VolumeLocation::project)
                .filter(creator -> !creator.isEmpty());
    }

    private String describe(ProjectOutline manifest) {
        List<String> services = deployed().isEmpty() ? lastServices() : deployed();
        String last = owner().map(owner -> ", last " + owner.manifest()).orElse("");
        String missing = manifest.sharesService(services)
                ? "volumes (" + Values.listAbbreviated(namedVolumes()) + ")"
                : "services (" + Values.listAbbreviated(services) + ")";
        return "Project " + project + (deployed().isEmpty() ? " is down, and its data" : "")
                + " belongs to another manifest" + last + ". This one has none of its " + missing;
    }
}
