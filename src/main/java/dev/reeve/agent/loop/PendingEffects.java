package dev.reeve.agent.loop;

import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.ServiceId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Holds a turn's effects until the turn is stored. They also start on a full disk, except the stops of a rollout step
 * that was not stored. The next agent would not know of that step, and would replace those replicas again.
 */
final class PendingEffects {
    private final List<Runnable> due = new ArrayList<>();
    private final Map<InstanceId, Runnable> waitingStops = new LinkedHashMap<>();
    private final Set<ServiceId> unstoredSteps = new HashSet<>();

    void markRolloutStep(ServiceId service) {
        unstoredSteps.add(service);
    }

    void add(Effect effect, Runnable work) {
        waitingStops.remove(effect.id()); // its run has ended by itself
        if (effect instanceof Effect.Stop && unstoredSteps.contains(effect.id().service())) {
            waitingStops.put(effect.id(), work);
        } else {
            due.add(work);
        }
    }

    void start(boolean withStops) {
        due.forEach(Runnable::run);
        due.clear();
        if (withStops) {
            waitingStops.values().forEach(Runnable::run);
            waitingStops.clear();
            unstoredSteps.clear();
        }
    }
}
