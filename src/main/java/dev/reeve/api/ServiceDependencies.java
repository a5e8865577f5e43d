package dev.reeve.api;

import dev.reeve.core.lifecycle.Goal;
import dev.reeve.manifest.spec.Dependency;
import java.util.List;
import java.util.stream.Stream;

/** What one service waits for. */
public record ServiceDependencies(String project, String name, List<Dependency> dependsOn) {
    public static List<ServiceDependencies> of(Stream<Goal> goals) {
        return goals.map(goal -> new ServiceDependencies(
                        goal.project(), goal.spec().name(), goal.spec().policy().dependsOn()))
                .toList();
    }
}
