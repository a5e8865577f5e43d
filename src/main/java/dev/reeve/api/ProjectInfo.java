package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceView;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** A project that an agent runs, with how many of its instances are in each state. */
public record ProjectInfo(
        String name,
        String manifest,
        int services,

        @JsonPropertyDescription("How many are in each state.")
        Map<String, Long> instances) {
    public static ProjectInfo of(String name, List<Goal> goals, List<InstanceView> views) {
        Map<String, Long> instances = views.stream()
                .collect(Collectors.groupingBy(view -> Values.name(view.state()), TreeMap::new, Collectors.counting()));
        return new ProjectInfo(name, goals.isEmpty() ? "" : goals.getFirst().owner(), goals.size(), instances);
    }

    public static RefusedException notUp(String name, Collection<String> known) {
        String hint = Spelling.hint(name, known);
        return new RefusedException(
                ErrorCode.UNKNOWN_PROJECT,
                "Project " + name + " is not up." + (hint.isEmpty() ? " Start it with `reeve up`." : hint));
    }

    /** For a command from another manifest that would give a project the same name. */
    public static RefusedException ownedElsewhere(String name, String manifest) {
        return new RefusedException(
                ErrorCode.CONFLICT,
                "Project " + name + " belongs to " + manifest
                        + ". Give this one another name with --project or 'name:', or move the project here with `reeve up --take-over`.");
    }
}
