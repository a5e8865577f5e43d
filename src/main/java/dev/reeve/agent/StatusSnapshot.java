package dev.reeve.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.ContainerStatus;
import dev.reeve.api.MicrovmStatus;
import dev.reeve.api.ServiceStatus;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.driver.microvm.MicrovmRecord;
import dev.reeve.host.network.Networks;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.RuntimeSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The core's views, with what the pre-flight checks said of them. Take it on the loop, and measure off it. */
record StatusSnapshot(
        List<InstanceView> views,
        Map<InstanceId, List<String>> warnings,
        Map<InstanceId, RuntimeSpec.FromImage> containers) {
    static StatusSnapshot of(AgentState core, List<InstanceView> views) {
        Map<InstanceId, RuntimeSpec.FromImage> containers = new HashMap<>();
        for (InstanceView view : views) {
            core.supervisor().specOf(view.id()).ifPresent(spec -> {
                if (spec.runtime() instanceof RuntimeSpec.FromImage runtime) {
                    containers.put(view.id(), runtime);
                }
            });
        }
        return new StatusSnapshot(views, core.admission().warnings(), containers);
    }

    List<ServiceStatus> measure(Parts parts) {
        MonotonicTime now = EventLoop.now();
        Map<String, Networks.Whereabouts> places =
                containers.isEmpty() ? Map.of() : parts.containers().fabric().whereabouts();
        Map<String, List<String>> blocked =
                containers.isEmpty() ? Map.of() : parts.containers().fabric().firewallWarnings();
        return views.stream()
                .map(view -> measure(view, now, parts, places, blocked))
                .toList();
    }

    private ServiceStatus measure(
            InstanceView view,
            MonotonicTime now,
            Parts parts,
            Map<String, Networks.Whereabouts> places,
            Map<String, List<String>> blocked) {
        RuntimeSpec runtime = requireNonNullElse(containers.get(view.id()), new RuntimeSpec.HostProcess());
        List<String> cautions = new ArrayList<>(warnings.getOrDefault(view.id(), List.of()));
        cautions.addAll(blocked.getOrDefault(LaunchRecord.nameOf(view.id()), List.of()));
        MicrovmStatus microvm = runtime instanceof RuntimeSpec.Microvm ? machine(view, parts, cautions) : null;
        return ServiceStatus.of(
                view,
                now,
                parts.runtime().usage(view.id()),
                cautions,
                runtime.name(),
                describe(view.id(), places),
                microvm);
    }

    /** Null before its first start. */
    private static @Nullable MicrovmStatus machine(InstanceView view, Parts parts, List<String> cautions) {
        Path records = parts.containers().tenancies().directoryOf(LaunchRecord.nameOf(view.id()));
        try {
            MicrovmRecord note = MicrovmRecord.read(records).orElse(null);
            if (note == null) {
                return null;
            }
            if (note.fellBack()) {
                cautions.add("it is emulated, which is slow and not a security boundary; `reeve doctor` says why");
            }
            return MicrovmStatus.of(note, view.run() != null, records);
        } catch (IOException goneOrCutShort) {
            return null;
        }
    }

    private @Nullable ContainerStatus describe(InstanceId id, Map<String, Networks.Whereabouts> places) {
        RuntimeSpec.FromImage runtime = containers.get(id);
        if (runtime == null) {
            return null;
        }
        ContainerSpec container = runtime.container();
        ImagePin pin = requireNonNull(container.pin());
        Networks.Whereabouts place =
                places.getOrDefault(LaunchRecord.nameOf(id), new Networks.Whereabouts(Map.of(), List.of()));
        return new ContainerStatus(
                container.image().reference().toString(),
                pin.id(),
                pin.digest(),
                place.addresses(),
                place.ports(),
                container.labels());
    }
}
