package dev.reeve.api;

import dev.reeve.lifecycle.Goal;
import dev.reeve.manifest.spec.Dependency;
import java.util.List;
import java.util.stream.Stream;

/** What one service waits for. */
public record Dependencies(String project, String name, List<Dependency> dependsOn) {
    public static List<Dependencies> of(Stream<Goal> goals) {
        return goals.map(goal -> new Dependencies(
                        goal.project(), goal.spec().name(), goal.spec().policy().dependsOn()))
                .toList();
    }
}
