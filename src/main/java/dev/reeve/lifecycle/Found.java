package dev.reeve.lifecycle;

import java.util.List;

/** An instance's latest run as a starting agent finds it on the machine, with what has become of it so far. */
public record Found(InstanceId id, long run, long revision, List<Report> reports) {
    public boolean hasEnded() {
        return reports.stream().anyMatch(Report.Ended.class::isInstance);
    }
}
