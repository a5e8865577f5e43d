package dev.reeve.lifecycle;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An instance's place in its service, with what was last made known of it. */
final class Slot implements Steering.Surroundings {
    private final ServiceNode service;
    private Instance instance;
    private Set<Trait> traits = Set.of();

    Moment alarm = Moment.NEVER;

    @Nullable
    InstanceView shown;

    @Nullable
    Memory stored;

    Slot(ServiceNode service, Instance instance) {
        this.service = service;
        this.instance = instance;
    }

    ServiceNode service() {
        return service;
    }

    Instance instance() {
        return instance;
    }

    void set(Instance next) {
        instance = next;
        recount();
    }

    void recount() {
        Set<Trait> now = Trait.of(instance, goal());
        service.count(traits, now);
        traits = now;
    }

    @Override
    public @Nullable Goal goal() {
        return service.isWanted() && isKept() ? service.goal() : null;
    }

    @Override
    public boolean isKept() {
        return instance.id().replica() <= service.replicas();
    }

    @Override
    public boolean mayStart() {
        return service.unmetDependencies().findAny().isEmpty()
                && !yieldsToRemoved()
                && !service.project().isHeld();
    }

    @Override
    public boolean mayStop() {
        return !service.hasLeavingDependents();
    }

    /** A service that was renamed must not meet its old self on its port. A crashed one has had its turn. */
    private boolean yieldsToRemoved() {
        return instance.history().streak() == 0 && service.project().isRemovingServices();
    }

    boolean waitsInVain() {
        return service.unmetDependencies().anyMatch(service::cannotBeMet);
    }

    String holdUp() {
        return service.unmetDependencies()
                .limit(3)
                .map(service::describeWait)
                .reduce((some, another) -> some + ", " + another)
                .map(waits -> "waiting for " + waits)
                .orElse(service.project().isHeld() ? "waiting to be booted" : "waiting for removed services to stop");
    }
}
