package dev.reeve.agent;

import dev.reeve.api.ServiceStatus;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.runtime.ServiceRuntime;
import java.util.List;
import java.util.Map;

/** Adds to the core's views what only the machine and the pre-flight checks know. */
record Statuses(Loop loop, ServiceRuntime runtime) {
    List<ServiceStatus> of(List<InstanceView> views) throws InterruptedException {
        Map<InstanceId, List<String>> warnings =
                loop.ask((core, _) -> core.admission().warnings());
        return views.stream()
                .map(view -> ServiceStatus.of(
                        view, Loop.now(), runtime.usage(view.id()), warnings.getOrDefault(view.id(), List.of())))
                .toList();
    }
}
