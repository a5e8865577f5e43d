package dev.reeve.core.lifecycle;

/** The stored state of an instance. A new agent learns whether it is running from the machine, not from this record. */
public record StoredInstance(
        InstanceId id,
        InstanceState state,
        Health health,
        String reason,
        MonotonicTime retryAt,
        long revision,
        long attempt,
        RunHistory history) {
    static StoredInstance of(Instance instance, InstanceView view) {
        InstanceState state = view.state();
        String reason = state == InstanceState.WAITING ? "" : view.reason();
        long revision = instance.revision();
        return new StoredInstance(
                view.id(), state, view.health(), reason, view.retryAt(), revision, instance.attempt(), view.history());
    }

    Instance restore() {
        Phase phase = switch (state) {
            case BACKING_OFF -> new Phase.BackingOff(retryAt, reason);
            case COMPLETED -> new Phase.Completed(reason);
            case FAILED -> new Phase.Failed(reason);
            case STOPPED -> new Phase.Stopped();
            case WAITING, STARTING, RUNNING, STOPPING, UNKNOWN -> new Phase.Waiting();
        };
        return new Instance(id, phase, revision, attempt, history);
    }
}
