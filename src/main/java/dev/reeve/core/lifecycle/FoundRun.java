package dev.reeve.core.lifecycle;

import java.util.List;

/**
 * An instance's latest run, as a starting agent finds it on the machine, with its events so far.
 *
 * @param fingerprint the {@link SpecFingerprint} of the run's spec; empty if its record has none
 */
public record FoundRun(InstanceId id, long run, long revision, String fingerprint, List<RunEvent> events) {
    public boolean hasEnded() {
        return events.stream().anyMatch(RunEvent.Ended.class::isInstance);
    }

    public boolean wasAskedToStop() {
        return events.stream().anyMatch(RunEvent.StopBegan.class::isInstance);
    }
}
