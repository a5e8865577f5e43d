package dev.reeve.core.progress;

import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.manifest.spec.DependencyGraph;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The services that an attached {@code up} stops when it ends: those it names, and the dependencies it started. */
public record AttachedServices(List<String> names) {
    /** Reads the services from a plan, which does not say whether a recreated service {@code ranBefore}. */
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

    /** Returns true if an instance in this state uses its dependencies, or will without another command. */
    public static boolean needsDependencies(InstanceState state) {
        return switch (state) {
            case WAITING, STARTING, RUNNING, BACKING_OFF, UNKNOWN -> true;
            case STOPPING, STOPPED, COMPLETED, FAILED -> false;
        };
    }

    /** Returns the services that no other service in {@code live} depends on, directly or indirectly. */
    public List<String> toStop(DependencyGraph graph, Set<String> live) {
        Set<String> others = new HashSet<>(live);
        names.forEach(others::remove);
        Set<String> needed = graph.closure(others);
        return names.stream().filter(name -> !needed.contains(name)).toList();
    }
}
