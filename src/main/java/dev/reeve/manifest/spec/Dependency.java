package dev.reeve.manifest.spec;

/**
 * An entry of {@code depends_on}.
 *
 * @param required whether the dependent keeps waiting when the dependency fails
 * @param restart whether restarting or updating the dependency restarts the dependent
 */
public record Dependency(String service, Condition condition, boolean required, boolean restart) {
    public enum Condition {
        /** The condition of a plain entry: completed for a job, healthy where there is a health check, otherwise started. */
        SERVICE_READY,
        SERVICE_STARTED,
        SERVICE_HEALTHY,
        SERVICE_COMPLETED_SUCCESSFULLY
    }

    public static Dependency plain(String service) {
        return new Dependency(service, Condition.SERVICE_READY, true, false);
    }
}
