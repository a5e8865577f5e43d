package dev.reeve.agent;

import dev.reeve.api.ServiceStatus;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.runtime.ServiceRuntime;
import java.util.List;
import java.util.Map;

/** The core's views, with what the pre-flight checks said of them. Take it on the loop, and measure off it. */
record Statuses(List<InstanceView> views, Map<InstanceId, List<String>> warnings) {
    static Statuses of(Core core, List<InstanceView> views) {
        return new Statuses(views, core.admission().warnings());
    }

    List<ServiceStatus> measure(ServiceRuntime runtime) {
        Moment now = Loop.now();
        return views.stream()
                .map(view -> ServiceStatus.of(
                        view, now, runtime.usage(view.id()), warnings.getOrDefault(view.id(), List.of())))
                .toList();
    }
}
