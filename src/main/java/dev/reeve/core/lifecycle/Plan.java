package dev.reeve.core.lifecycle;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;

/**
 * What a command would do to a project.
 *
 * @param goals those that change
 * @param steps one for each service that the command is about; it is done when they have all arrived
 */
public record Plan(List<Goal> goals, List<Step> steps) {
    public enum Action {
        CREATE,
        START,
        RESTART,
        /** Starts a changed container or microVM anew, and discards its writable layer. Volumes stay. */
        RECREATE,
        /** Takes on a new policy or number of replicas, without a restart. */
        UPDATE,
        KEEP,
        STOP,
        REMOVE
    }

    /** {@code notable} marks a reason that the user should see while the command runs, such as what changed. */
    public record Step(
            String service,
            Action action,
            String reason,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean notable) {
        public Step(String service, Action action, String reason) {
            this(service, action, reason, false);
        }
    }
}
