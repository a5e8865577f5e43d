package dev.reeve.core.lifecycle;

import java.util.List;

/** An instance's latest run and its events, as a starting agent finds it. An unknown {@code fingerprint} is empty. */
public record FoundRun(InstanceId id, long run, long revision, String fingerprint, List<RunEvent> events) {
    public boolean hasEnded() {
        return events.stream().anyMatch(RunEvent.Ended.class::isInstance);
    }

    public boolean wasAskedToStop() {
        return events.stream().anyMatch(RunEvent.StopBegan.class::isInstance);
    }
}
