package dev.reeve.cli.top;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.ServiceStatus;
import dev.reeve.api.StatusReport;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The instances from the last poll, with the user's sort order, filter and selection. */
final class TopModel {
    enum Sorting {
        NAME,
        CPU,
        MEMORY
    }

    /** {@code load} is in cores, and is null until a run has been polled twice. */
    record Row(ServiceStatus status, @Nullable Double load) {}

    private Map<InstanceId, Row> all = Map.of();
    private List<Row> rows = List.of();
    private List<String> alerts = List.of();
    private long polledAt;
    private Sorting sorting = Sorting.NAME;
    private String filter = "";
    private @Nullable InstanceId selected;

    void update(StatusReport status, long nowMillis) {
        Map<InstanceId, Row> latest = new HashMap<>();
        for (ServiceStatus service : status.services()) {
            latest.put(service.id(), new Row(service, load(service, nowMillis)));
        }
        all = latest;
        polledAt = nowMillis;
        alerts = status.alerts();
        arrange();
    }

    private @Nullable Double load(ServiceStatus service, long nowMillis) {
        Row row = all.get(service.id());
        Double before = row == null || !Objects.equals(row.status().pid(), service.pid())
                ? null
                : row.status().cpuSeconds();
        Double now = service.cpuSeconds();
        return before == null || now == null
                ? null
                : Math.max(0, now - before) * 1000 / Math.max(1, nowMillis - polledAt);
    }

    /** Shows why a poll failed, and keeps the last rows. */
    void showFailure(String why) {
        alerts = List.of(why);
    }

    private void arrange() {
        Comparator<Row> first = switch (sorting) {
            case NAME -> (_, _) -> 0;
            case CPU -> Comparator.comparingDouble(row -> -requireNonNullElse(row.load(), 0.0));
            case MEMORY ->
                Comparator.comparingLong(row -> -requireNonNullElse(row.status().memoryBytes(), 0L));
        };
        rows = all.values().stream()
                .filter(row -> matchesFilter(row.status()))
                .sorted(first.thenComparing(row -> row.status().id()))
                .toList();
        move(0);
    }

    private boolean matchesFilter(ServiceStatus service) {
        return Values.normalize(service.project() + "/" + service.name()).contains(Values.normalize(filter));
    }

    void move(int by) {
        int last = rows.size() - 1;
        selected = last < 0
                ? null
                : rows.get(Math.clamp((long) position() + by, 0, last)).status().id();
    }

    int position() {
        return IntStream.range(0, rows.size())
                .filter(index -> rows.get(index).status().id().equals(selected))
                .findFirst()
                .orElse(0);
    }

    Optional<ServiceStatus> selected() {
        return Optional.ofNullable(selected).map(all::get).map(Row::status);
    }

    void nextOrder() {
        sorting = Sorting.values()[(List.of(Sorting.values()).indexOf(sorting) + 1) % Sorting.values().length];
        arrange();
    }

    void filter(String text) {
        filter = text;
        arrange();
    }

    String filter() {
        return filter;
    }

    Sorting sorting() {
        return sorting;
    }

    List<Row> rows() {
        return rows;
    }

    List<String> alerts() {
        return alerts;
    }
}
