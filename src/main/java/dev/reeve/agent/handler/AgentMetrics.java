package dev.reeve.agent.handler;

import dev.reeve.agent.loop.AgentCounters;
import dev.reeve.agent.loop.DiskSpaceMonitor;
import dev.reeve.agent.node.FleetMembership;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.MicrovmStatus;
import dev.reeve.api.PrometheusWriter;
import dev.reeve.api.RouteInfo;
import dev.reeve.api.RouteState;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.StatusReport;
import dev.reeve.base.value.Values;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes one scrape in Prometheus's text format. The library is not loaded before the first scrape. */
final class AgentMetrics {
    private final PrometheusWriter all = new PrometheusWriter();
    private final List<ServiceStatus> services;

    private AgentMetrics(List<ServiceStatus> services) {
        this.services = services;
    }

    record Storage(List<DiskSpaceMonitor.Reading> disks, long imageBytes, long imageLimit) {}

    static String of(
            StatusReport status,
            AgentCounters.Snapshot reading,
            int sessions,
            Optional<FleetMembership.ConnectionStatus> fleet,
            List<RouteInfo> routes,
            Storage storage)
            throws IOException {
        AgentMetrics metrics = new AgentMetrics(status.services());
        metrics.agent(status, sessions);
        metrics.instances();
        metrics.microvms();
        fleet.ifPresent(metrics::fleet);
        if (!routes.isEmpty()) {
            metrics.routes(routes);
        }
        metrics.counters(reading);
        metrics.storage(storage, reading);
        return metrics.all.text();
    }

    private void agent(StatusReport status, int sessions) {
        AgentInfo agent = status.agent();
        all.gauge(
                "agent_uptime_seconds",
                "How long this agent has run.",
                Map.of(Labels.of("version", agent.version(), "build", agent.build()), agent.uptimeSeconds()));
        all.gauge(
                "agent_alerts",
                "Troubles of the agent itself, which its status names.",
                Map.of(Labels.EMPTY, status.alerts().size()));
        all.gauge("sessions", "Commands of exec and run that are under way.", Map.of(Labels.EMPTY, sessions));
    }

    private void instances() {
        all.instances(services);
        all.gauge(
                "instance_healthy",
                "1 if its health check passes; absent without a verdict.",
                each(service -> switch (service.health()) {
                    case HEALTHY -> 1;
                    case UNHEALTHY -> 0;
                    case NONE, STARTING -> null;
                }));
        all.gauge("instance_memory_bytes", "Memory of its current run.", each(ServiceStatus::memoryBytes));
        all.counter("instance_cpu_seconds", "CPU time of its current run.", each(ServiceStatus::cpuSeconds));
        all.counter(
                "instance_restarts",
                "Automatic restarts since it was changed or restarted on request.",
                each(ServiceStatus::restarts));
        all.counter(
                "instance_lost_log_bytes",
                "Output that could not be written to its log.",
                each(ServiceStatus::lostLogBytes));
    }

    private void fleet(FleetMembership.ConnectionStatus contact) {
        all.gauge(
                "fleet_connected",
                "1 while this node has a link to a server.",
                Map.of(Labels.EMPTY, contact.connected() ? 1 : 0));
        Map<Labels, Integer> links = new HashMap<>();
        contact.links().forEach((peer, up) -> links.put(Labels.of("peer", peer), up ? 1 : 0));
        all.gauge("overlay_link_up", "1 if a peer answers over the overlay.", links);
    }

    private void routes(List<RouteInfo> routes) {
        Map<Labels, Integer> states = new HashMap<>();
        Map<Labels, Long> bytes = new HashMap<>();
        for (RouteInfo route : routes) {
            Labels labels = Labels.of("project", route.project(), "route", route.name());
            for (RouteState state : RouteState.values()) {
                states.put(labels.add("state", Values.name(state)), state == route.state() ? 1 : 0);
            }
            bytes.put(labels.add("direction", "sent"), route.sentBytes());
            bytes.put(labels.add("direction", "received"), route.receivedBytes());
        }
        all.gauge("route_state", "1 for the state that a route is in.", states);
        all.counter("route_bytes", "What a route has carried through its service.", bytes);
    }

    private void microvms() {
        Map<Labels, Integer> counts = new HashMap<>();
        Map<Labels, Double> boots = new HashMap<>();
        for (ServiceStatus service : services) {
            MicrovmStatus machine = service.microvm();
            if (machine != null) {
                counts.merge(
                        Labels.of(
                                "vmm",
                                machine.vmm(),
                                "emulated",
                                Boolean.toString(machine.emulated()),
                                "state",
                                Values.name(service.state())),
                        1,
                        Integer::sum);
                machine.bootSeconds()
                        .forEach((phase, seconds) -> boots.put(
                                PrometheusWriter.labels(service.id().service())
                                        .add("replica", Integer.toString(service.replica()))
                                        .add("phase", phase),
                                seconds));
            }
        }
        all.gauge("microvms", "MicroVMs by their VMM and their instance's state.", counts);
        all.gauge("microvm_boot_seconds", "How long each phase of its latest boot took.", boots);
    }

    private void counters(AgentCounters.Snapshot reading) {
        Map<Labels, Long> probes = new HashMap<>();
        reading.probes().forEach((service, results) -> {
            probes.put(PrometheusWriter.labels(service).add("result", "passed"), results.passed());
            probes.put(PrometheusWriter.labels(service).add("result", "failed"), results.failed());
        });
        all.counter("probes", "Health probes, by result.", probes);
        all.counter("reconcile_turns", "Turns of the agent's loop.", Map.of(Labels.EMPTY, reading.turns()));
        all.counter(
                "reconcile_actions",
                "What the agent decided to do.",
                by("action", AgentCounters.Action.values(), reading));
        all.counter(
                "reconcile_errors",
                "What the agent failed to do.",
                by("kind", AgentCounters.ErrorKind.values(), reading));
        all.counter("runs_ended", "How runs ended.", by("outcome", AgentCounters.Outcome.values(), reading));
        all.counter("updates", "How rolling updates came out.", by("outcome", AgentCounters.Update.values(), reading));
        all.add(HistogramSnapshot.builder()
                .name("reeve_start_duration_seconds")
                .help("From the decision to launch an instance until it is ready.")
                .dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                        .classicHistogramBuckets(ClassicHistogramBuckets.of(AgentCounters.BOUNDS, reading.starts()))
                        .sum(reading.startSeconds())
                        .build())
                .build());
    }

    private void storage(Storage storage, AgentCounters.Snapshot reading) {
        Function<DiskSpaceMonitor.Reading, Labels> directory =
                disk -> Labels.of("folder", disk.directory().toString());
        all.gauge(
                "disk_free_bytes",
                "Room on each disk that the agent writes to.",
                storage.disks().stream().collect(Collectors.toMap(directory, DiskSpaceMonitor.Reading::freeBytes)));
        all.gauge(
                "disk_low",
                "1 while that is less than disk.min_free.",
                storage.disks().stream().collect(Collectors.toMap(directory, disk -> disk.low() ? 1 : 0)));
        all.gauge("image_cache_bytes", "Size of all images.", Map.of(Labels.EMPTY, storage.imageBytes()));
        all.gauge(
                "image_cache_limit_bytes", "What images.max_size allows.", Map.of(Labels.EMPTY, storage.imageLimit()));
        all.counter(
                "image_cache_lookups",
                "Images that up or run needed, by whether they were there.",
                by("result", AgentCounters.Lookup.values(), reading));
        double hits = reading.counts().getOrDefault(AgentCounters.Lookup.HIT, 0L);
        double lookups = hits + reading.counts().getOrDefault(AgentCounters.Lookup.MISS, 0L);
        all.gauge(
                "image_cache_hit_ratio",
                "The share of those that were there; absent before the first.",
                lookups == 0 ? Map.of() : Map.of(Labels.EMPTY, hits / lookups));
    }

    private Map<Labels, Number> each(Function<ServiceStatus, @Nullable Number> measure) {
        Map<Labels, Number> values = new HashMap<>();
        for (ServiceStatus service : services) {
            Number value = measure.apply(service);
            if (value != null) {
                values.put(
                        PrometheusWriter.labels(service.id().service())
                                .add("replica", Integer.toString(service.replica())),
                        value);
            }
        }
        return values;
    }

    private static Map<Labels, Long> by(String label, Enum<?>[] kinds, AgentCounters.Snapshot reading) {
        return Arrays.stream(kinds)
                .collect(Collectors.toMap(
                        kind -> Labels.of(label, Values.name(kind)),
                        kind -> reading.counts().getOrDefault(kind, 0L)));
    }
}
