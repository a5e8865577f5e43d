package dev.reeve.agent.handler;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.loop.AgentTransaction;
import dev.reeve.agent.loop.EventLoop;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.driver.ServiceRuntime;
import java.util.List;
import java.util.Set;

/** Sends a signal to the main process of running instances. It stores nothing, so it works on a full disk. */
public record KillOperation(EventLoop loop, ServiceRuntime runtime, StatusReader statuses) {
    List<ServiceStatus> run(ProjectRequest.Kill request) throws InterruptedException {
        return statuses.measure(loop.call((state, _) -> {
            Set<String> chosen = AgentTransaction.rehearsal(state)
                    .existing(request.project())
                    .chosenWithUnmanaged(request.services());
            List<InstanceView> live = state.supervisor().views(request.project()).stream()
                    .filter(view -> chosen.contains(view.id().name())
                            && view.run() != null
                            && view.run().pid() != 0)
                    .toList();
            request.requireRunning(live.stream().map(view -> view.id().name()).toList());
            live.forEach(
                    view -> runtime.signal(view.id(), requireNonNull(view.run()).number(), request.signal()));
            return StatusReader.snapshot(state.supervisor(), state.admission(), live);
        }));
    }
}
