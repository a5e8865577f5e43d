package dev.reeve.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.ServiceId;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One scrape in Prometheus's text format. The library is not loaded before the first scrape. */
public final class PrometheusWriter {
    private final MetricSnapshots.Builder all = MetricSnapshots.builder();

    public static Labels labels(ServiceId service) {
        return Labels.of("project", service.project(), "service", service.name());
    }

    public void instances(List<ServiceStatus> services) {
        Map<Labels, Integer> byState = new HashMap<>();
        for (ServiceStatus service : services) {
            for (InstanceState state : InstanceState.values()) {
                if (state != InstanceState.UNKNOWN || service.node() != null) {
                    Labels labels = labels(service.id().service()).add("state", Values.name(state));
                    byState.merge(labels, state == service.state() ? 1 : 0, Integer::sum);
                }
            }
        }
        gauge("instances", "Instances in each state.", byState);
    }

    public void gauge(String name, String help, Number value) {
        gauge(name, help, Map.of(Labels.EMPTY, value));
    }

    public void gauge(String name, String help, Map<Labels, ? extends Number> values) {
        GaugeSnapshot.Builder gauge =
                GaugeSnapshot.builder().name("reeve_" + name).help(help);
        values.forEach(
                (labels, value) -> gauge.dataPoint(new GaugeDataPointSnapshot(value.doubleValue(), labels, null)));
        all.metricSnapshot(gauge.build());
    }

    public void counter(String name, String help, Map<Labels, ? extends Number> values) {
        CounterSnapshot.Builder counter =
                CounterSnapshot.builder().name("reeve_" + name).help(help);
        values.forEach((labels, value) ->
                counter.dataPoint(new CounterDataPointSnapshot(value.doubleValue(), labels, null, 0)));
        all.metricSnapshot(counter.build());
    }

    /** {@code counts} has the number of observations in each bucket, and {@code bounds} the buckets' upper bounds. */
    public void histogram(String name, String help, List<Double> bounds, List<Long> counts, double sum) {
        all.metricSnapshot(HistogramSnapshot.builder()
                .name("reeve_" + name)
                .help(help)
                .dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                        .classicHistogramBuckets(ClassicHistogramBuckets.of(bounds, counts))
                        .sum(sum)
                        .build())
                .build());
    }

    public String text() throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, all.build());
        return text.toString(UTF_8);
    }
}
