package dev.reeve.lifecycle;

import java.util.List;

/**
 * An instance's latest run as a starting agent finds it on the machine, with what has become of it so far.
 *
 * @param fingerprint the {@link SpecFingerprint} of what it runs; empty if its record has none
 */
public record Found(InstanceId id, long run, long revision, String fingerprint, List<Report> reports) {
    public boolean hasEnded() {
        return reports.stream().anyMatch(Report.Ended.class::isInstance);
    }

    boolean wasAskedToStop() {
        return reports.stream().anyMatch(Report.StopBegan.class::isInstance);
    }
}
