package dev.reeve.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.AgentInfo;
import dev.reeve.api.MicrovmStatus;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.Status;
import dev.reeve.lifecycle.ServiceId;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.spec.Values;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes one scrape in Prometheus's text format. Nothing of its library is loaded until the first. */
final class Metrics {
    private final MetricSnapshots.Builder all = MetricSnapshots.builder();
    private final List<ServiceStatus> services;

    private Metrics(List<ServiceStatus> services) {
        this.services = services;
    }

    record Storage(List<Disks.Reading> disks, long imageBytes, long imageLimit) {}

    static String of(Status status, Counters.Reading reading, int sessions, Storage storage) throws IOException {
        Metrics metrics = new Metrics(status.services());
        metrics.agent(status, sessions);
        metrics.instances();
        metrics.microvms();
        metrics.happenings(reading);
        metrics.storage(storage, reading);
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, metrics.all.build());
        return text.toString(UTF_8);
    }

    private void agent(Status status, int sessions) {
        AgentInfo agent = status.agent();
        gauge(
                "agent_uptime_seconds",
                "How long this agent has run.",
                Map.of(Labels.of("version", agent.version(), "build", agent.build()), agent.uptimeSeconds()));
        gauge(
                "agent_alerts",
                "Troubles of the agent itself, which its status names.",
                Map.of(Labels.EMPTY, status.alerts().size()));
        gauge("sessions", "Commands of exec and run that are under way.", Map.of(Labels.EMPTY, sessions));
    }

    private void instances() {
        Map<Labels, Integer> byState = new HashMap<>();
        for (ServiceStatus service : services) {
            for (State state : State.values()) {
                byState.merge(
                        labels(service.id().service()).add("state", Values.name(state)),
                        state == service.state() ? 1 : 0,
                        Integer::sum);
            }
        }
        gauge("instances", "Instances in each state.", byState);
        gauge(
                "instance_healthy",
                "1 if its health check passes; absent without a verdict.",
                each(service -> switch (service.health()) {
                    case HEALTHY -> 1;
                    case UNHEALTHY -> 0;
                    case NONE, STARTING -> null;
                }));
        gauge("instance_memory_bytes", "Memory of its current run.", each(ServiceStatus::memoryBytes));
        counter("instance_cpu_seconds", "CPU time of its current run.", each(ServiceStatus::cpuSeconds));
        counter(
                "instance_restarts",
                "Automatic restarts since it was changed or restarted on request.",
                each(ServiceStatus::restarts));
        counter(
                "instance_lost_log_bytes",
                "Output that could not be written to its log.",
                each(ServiceStatus::lostLogBytes));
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
                                labels(service.id().service())
                                        .add("replica", Integer.toString(service.replica()))
                                        .add("phase", phase),
                                seconds));
            }
        }
        gauge("microvms", "MicroVMs by their VMM and their instance's state.", counts);
        gauge("microvm_boot_seconds", "How long each phase of its latest boot took.", boots);
    }

    private void happenings(Counters.Reading reading) {
        Map<Labels, Long> probes = new HashMap<>();
        reading.probes().forEach((service, results) -> {
            probes.put(labels(service).add("result", "passed"), results.passed());
            probes.put(labels(service).add("result", "failed"), results.failed());
        });
        counter("probes", "Health probes, by result.", probes);
        counter("reconcile_turns", "Turns of the agent's loop.", Map.of(Labels.EMPTY, reading.turns()));
        counter("reconcile_actions", "What the agent decided to do.", by("action", Counters.Action.values(), reading));
        counter("reconcile_errors", "What the agent failed to do.", by("kind", Counters.Trouble.values(), reading));
        counter("runs_ended", "How runs ended.", by("outcome", Counters.End.values(), reading));
        counter("updates", "How rolling updates came out.", by("outcome", Counters.Update.values(), reading));
        all.metricSnapshot(HistogramSnapshot.builder()
                .name("reeve_start_duration_seconds")
                .help("From the decision to launch an instance until it is ready.")
                .dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                        .classicHistogramBuckets(ClassicHistogramBuckets.of(Counters.BOUNDS, reading.starts()))
                        .sum(reading.startSeconds())
                        .build())
                .build());
    }

    private void storage(Storage storage, Counters.Reading reading) {
        Function<Disks.Reading, Labels> folder =
                disk -> Labels.of("folder", disk.folder().toString());
        gauge(
                "disk_free_bytes",
                "Room on each disk that the agent writes to.",
                storage.disks().stream().collect(Collectors.toMap(folder, Disks.Reading::freeBytes)));
        gauge(
                "disk_low",
                "1 while that is less than disk.min_free.",
                storage.disks().stream().collect(Collectors.toMap(folder, disk -> disk.low() ? 1 : 0)));
        gauge("image_cache_bytes", "Size of all images.", Map.of(Labels.EMPTY, storage.imageBytes()));
        gauge("image_cache_limit_bytes", "What images.max_size allows.", Map.of(Labels.EMPTY, storage.imageLimit()));
        counter(
                "image_cache_lookups",
                "Images that up or run needed, by whether they were there.",
                by("result", Counters.Lookup.values(), reading));
        double hits = reading.counts().getOrDefault(Counters.Lookup.HIT, 0L);
        double lookups = hits + reading.counts().getOrDefault(Counters.Lookup.MISS, 0L);
        gauge(
                "image_cache_hit_ratio",
                "The share of those that were there; absent before the first.",
                lookups == 0 ? Map.of() : Map.of(Labels.EMPTY, hits / lookups));
    }

    private Map<Labels, Number> each(Function<ServiceStatus, @Nullable Number> measure) {
        Map<Labels, Number> values = new HashMap<>();
        for (ServiceStatus service : services) {
            Number value = measure.apply(service);
            if (value != null) {
                values.put(labels(service.id().service()).add("replica", Integer.toString(service.replica())), value);
            }
        }
        return values;
    }

    private static Map<Labels, Long> by(String label, Enum<?>[] kinds, Counters.Reading reading) {
        return Arrays.stream(kinds)
                .collect(Collectors.toMap(
                        kind -> Labels.of(label, Values.name(kind)),
                        kind -> reading.counts().getOrDefault(kind, 0L)));
    }

    private static Labels labels(ServiceId service) {
        return Labels.of("project", service.project(), "service", service.name());
    }

    private void gauge(String name, String help, Map<Labels, ? extends Number> values) {
        GaugeSnapshot.Builder gauge =
                GaugeSnapshot.builder().name("reeve_" + name).help(help);
        values.forEach((labels, value) -> gauge.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                .labels(labels)
                .value(value.doubleValue())
                .build()));
        all.metricSnapshot(gauge.build());
    }

    private void counter(String name, String help, Map<Labels, ? extends Number> values) {
        CounterSnapshot.Builder counter =
                CounterSnapshot.builder().name("reeve_" + name).help(help);
        values.forEach((labels, value) -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                .labels(labels)
                .value(value.doubleValue())
                .build()));
        all.metricSnapshot(counter.build());
    }
}
