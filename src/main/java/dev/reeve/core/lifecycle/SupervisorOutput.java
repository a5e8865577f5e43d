package dev.reeve.core.lifecycle;

import java.util.ArrayList;
import java.util.List;

/**
 * What the core has decided since it was last asked. Store it, then carry out the effects.
 *
 * @param views instances that look different now, in order; one may appear several times
 * @param memories instances to store
 * @param goals those that a rollout has changed, to store
 * @param forgotten services whose goals are to be deleted
 */
public record SupervisorOutput(
        List<Effect> effects,
        List<InstanceView> views,
        List<LifecycleEvent> notices,
        List<StoredInstance> memories,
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
