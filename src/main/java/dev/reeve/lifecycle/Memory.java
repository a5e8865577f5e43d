package dev.reeve.lifecycle;

/** What is stored of an instance. Whether it runs is not taken from here, but from the machine. */
public record Memory(
        InstanceId id,
        State state,
        Health health,
        String reason,
        Moment retryAt,
        long revision,
        long attempt,
        History history) {
    static Memory of(Instance instance, InstanceView view) {
        String reason = view.state() == State.WAITING ? "" : view.reason();
        return new Memory(
                instance.id(),
                view.state(),
                view.health(),
                reason,
                view.retryAt(),
                instance.revision(),
                instance.attempt(),
                instance.history());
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
