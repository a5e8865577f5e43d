package dev.reeve.agent.store;

import dev.reeve.agent.preflight.Reservation;
import dev.reeve.api.Event;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.core.lifecycle.StoredInstance;
import dev.reeve.manifest.ProjectOutline;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Changes that are not stored yet. Later values replace earlier ones, which bounds it while the disk is full. */
public final class WriteBatch {
    private static final int MAX_EVENTS = 100_000;

    final Map<ServiceId, Optional<Goal>> goals = new LinkedHashMap<>();
    final Map<InstanceId, Optional<StoredInstance>> memories = new LinkedHashMap<>();
    final Map<InstanceId, Optional<Reservation>> claims = new HashMap<>();
    final Map<String, Optional<Integer>> boots = new HashMap<>();
    final Map<SecretTable.Version, Optional<byte[]>> secrets = new HashMap<>();
    final Map<String, Optional<String>> fleet = new HashMap<>();
    final Map<String, Optional<String>> routes = new HashMap<>();
    final Map<String, Optional<ProjectOutline>> owners = new HashMap<>();
    final Map<String, Optional<Instant>> deletions = new HashMap<>();
    final Deque<Event> events = new ArrayDeque<>();

    @Nullable
    String bootId;

    long eventsDropped;

    public void put(Goal goal) {
        goals.put(goal.id(), Optional.of(goal));
    }

    public void put(StoredInstance stored) {
        memories.put(stored.id(), Optional.of(stored));
    }

    public void put(Reservation claim) {
        claims.put(claim.id(), Optional.of(claim));
    }

    public void put(SecretTable.Version version, byte[] sealed) {
        secrets.put(version, Optional.of(sealed));
    }

    public void forget(SecretTable.Version version) {
        secrets.put(version, Optional.empty());
    }

    /** Updates the records that this node received from its fleet. An empty value deletes the key. */
    public void putAll(Map<String, Optional<String>> changes) {
        fleet.putAll(changes);
    }

    /** Stores a project's routes and gateways, given as JSON. */
    public void putRoutes(String project, String declaration) {
        routes.put(project, Optional.of(declaration));
    }

    public void putOwner(String project, ProjectOutline owner) {
        owners.put(project, Optional.of(owner));
    }

    public void forgetOwner(String project) {
        owners.put(project, Optional.empty());
    }

    /** Records or clears the intent to delete a project's data. */
    public void deleteData(String project, boolean wanted) {
        deletions.put(project, wanted ? Optional.of(Instant.now()) : Optional.empty());
    }

    public void release(InstanceId claimant) {
        claims.put(claimant, Optional.empty());
    }

    public void forget(ServiceId service) {
        goals.put(service, Optional.empty());
    }

    public void forget(InstanceId instance) {
        memories.put(instance, Optional.empty());
    }

    /** Records how many layers of a project's boot are complete. Pass empty when the boot is over. */
    public void boot(String project, OptionalInt layersComplete) {
        boots.put(project, layersComplete.stream().boxed().findFirst());
    }

    /** Records the kernel boot id in which services were booted. An empty id makes the next agent boot them again. */
    public void bootedIn(String id) {
        bootId = id;
    }

    /** Adds an event. The store assigns its cursor. */
    public void add(Event event) {
        if (events.size() == MAX_EVENTS) {
            events.remove();
            eventsDropped++;
        }
        events.add(event);
    }

    /** Whether the batch changes data that exists only in the store. Everything else is also in the run records. */
    boolean hasIntent() {
        return !goals.isEmpty()
                || !secrets.isEmpty()
                || !fleet.isEmpty()
                || !routes.isEmpty()
                || !owners.isEmpty()
                || !deletions.isEmpty()
                || bootId != null;
    }

    public boolean isEmpty() {
        return !hasIntent() && memories.isEmpty() && claims.isEmpty() && boots.isEmpty() && events.isEmpty();
    }

    void clear() {
        goals.clear();
        memories.clear();
        claims.clear();
        boots.clear();
        secrets.clear();
        fleet.clear();
        owners.clear();
        deletions.clear();
        routes.clear();
        events.clear();
        bootId = null;
        eventsDropped = 0;
    }
}
