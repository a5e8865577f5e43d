package dev.reeve.core.lifecycle;

import java.util.ArrayList;
import java.util.List;

/**
 * The decisions that a {@link Supervisor} has made since it was last asked. Store them before carrying out the effects.
 *
 * @param views the instances that have changed, in order; one may appear several times
 * @param instances the instances to store
 * @param goals the goals that a rollout has changed, to store
 * @param forgotten the services whose goals are to be deleted
 */
public record SupervisorOutput(
        List<Effect> effects,
        List<InstanceView> views,
        List<LifecycleEvent> events,
        List<StoredInstance> instances,
        List<Goal> goals,
        List<ServiceId> forgotten) {
    static SupervisorOutput none() {
        return new SupervisorOutput(
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>());
    }
}
