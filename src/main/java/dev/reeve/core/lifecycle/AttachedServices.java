package dev.reeve.core.lifecycle;

import dev.reeve.manifest.spec.DependencyGraph;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The services that end with an attached {@code up}: those that it was asked for, and the dependencies that it started. */
public record AttachedServices(List<String> names) {
    /** {@code ranBefore} tells a recreated service that was running from one that was stopped, which the plan does not. */
    public static AttachedServices of(Collection<String> requested, Set<String> ranBefore, List<Plan.Step> plan) {
        return new AttachedServices(plan.stream()
                .filter(step -> switch (step.action()) {
                    case CREATE, START -> true;
                    case RECREATE -> requested.contains(step.service()) || !ranBefore.contains(step.service());
                    case RESTART, UPDATE, KEEP -> requested.contains(step.service());
                    case STOP, REMOVE -> false;
                })
                .map(Plan.Step::service)
                .toList());
    }

    /** Whether an instance in this state uses its dependencies, or is going to with no further command. */
    public static boolean needsDependencies(InstanceState state) {
        return switch (state) {
            case WAITING, STARTING, RUNNING, BACKING_OFF, UNKNOWN -> true;
            case STOPPING, STOPPED, COMPLETED, FAILED -> false;
        };
    }

    /** Those that no other service in {@code live} depends on, directly or not. */
    public List<String> toStop(DependencyGraph graph, Set<String> live) {
        Set<String> others = new HashSet<>(live);
        names.forEach(others::remove);
        Set<String> needed = graph.closure(others);
        return names.stream().filter(name -> !needed.contains(name)).toList();
    }
}
