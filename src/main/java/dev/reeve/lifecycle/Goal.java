package dev.reeve.lifecycle;

import dev.reeve.manifest.spec.ServiceSpec;

/**
 * What is wanted of a service. Every command is a change of goals, stored before it is acted on, so any agent can finish
 * what another began.
 *
 * @param owner the manifest that the service came from
 * @param revision a run of another revision is replaced
 * @param attempt raising it gives failed instances a new try, and leaves live ones alone
 */
public record Goal(String project, String owner, ServiceSpec spec, Desire desire, long revision, long attempt) {
    public enum Desire {
        RUNNING,
        STOPPED,
        /** Kept, for the order of stopping, until the last instance is gone. */
        REMOVED
    }

    public ServiceId id() {
        return new ServiceId(project, spec.name());
    }

    Goal with(Desire changed) {
        return new Goal(project, owner, spec, changed, revision, attempt);
    }

    Goal with(String newOwner, ServiceSpec newSpec) {
        return new Goal(project, newOwner, newSpec, desire, revision, attempt);
    }

    Goal revised() {
        return new Goal(project, owner, spec, Desire.RUNNING, revision + 1, attempt);
    }

    Goal retried() {
        return new Goal(project, owner, spec, Desire.RUNNING, revision, attempt + 1);
    }
}
