package dev.reeve.agent.loop;

import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Supervisor;
import java.util.ArrayList;
import java.util.List;

/** Reports the services that the store does not know, with one alert for each project. */
final class UnmanagedAlerts {
    private UnmanagedAlerts() {}

    static List<String> of(Supervisor supervisor, Assignments assignments) {
        List<String> alerts = new ArrayList<>();
        for (String project : supervisor.projects()) {
            List<String> names = supervisor.unmanaged(project).stream()
                    .map(service -> service.id().name())
                    .toList();
            if (!names.isEmpty()) {
                alerts.add("In " + project + ", the agent's store does not know " + Values.listAbbreviated(names)
                        + ". Such services are left alone, and are neither probed nor restarted. "
                        + (assignments.ownsProject(project)
                                ? "The fleet takes up those that it assigns to this node"
                                : "`reeve up` with their manifest takes them up")
                        + ", and `reeve down -p " + project + "` removes them.");
            }
        }
        return alerts;
    }
}
