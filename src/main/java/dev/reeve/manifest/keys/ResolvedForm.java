package dev.reeve.manifest.keys;

import dev.reeve.manifest.Project;
import java.util.Map;

/** A project as {@code reeve check} prints it: a manifest with every variable, file, alias and default resolved. */
public final class ResolvedForm {
    private ResolvedForm() {}

    /** Returns a tree of maps, lists, strings, numbers and booleans. */
    public static Map<String, Object> of(Project project) {
        return TopLevelKeys.KEYS.print(project);
    }
}
